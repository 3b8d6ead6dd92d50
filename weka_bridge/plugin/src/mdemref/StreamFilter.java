package mdemref;

import java.io.Serializable;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.OptionHandler;

/** A label filter that judges each row as it arrives. IPPMClassifier takes any of them. */
public interface StreamFilter extends OptionHandler, Serializable {
  /** What a filter has learned of one stream. */
  interface State extends Serializable {
    /** Gives the verdict on the stream's next row, and learns from it. */
    boolean keeps(Instance row);
  }

  /** Starts on a new stream with these attributes. The filter itself does not change. */
  State start(Instances format);

  /** How many of the latest rows judge a new one. */
  int getWindow();

  /** The largest share of its rows that a class may lose. */
  double getMaxLoss();
}
