package mdemref;

import java.io.Serializable;
import java.util.Locale;
import java.util.StringJoiner;
import weka.core.Attribute;
import weka.core.Instance;

/** Counts the rows that a filter takes from each class, and objects when they are too many. */
public final class ClassLosses implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final String WHY = "A filter can mistake a small or hard class for noise.";

  /** The default of maxLoss. */
  public static final double MOST = 0.5;

  private final Attribute classes;
  private final long[] rows;
  private final long[] lost;

  public ClassLosses(Attribute classAttribute) {
    classes = classAttribute;
    rows = new long[classes.numValues()];
    lost = new long[classes.numValues()];
  }

  public void count(Instance row, boolean kept) {
    if (!row.isMissing(classes.index())) {
      int label = (int) row.value(classes.index());
      rows[label]++;
      lost[label] += kept ? 0 : 1;
    }
  }

  /**
   * Throws if a class lost more than maxLoss, and otherwise warns if one lost most of its rows.
   * Weka's windows copy standard error to their log.
   */
  public void check(Object filter, double maxLoss) {
    check(filter, maxLoss, "remove", "removed");
  }

  /** The same, with the verb for what the filter does to a row, and its past tense. */
  public void check(Object filter, double maxLoss, String verb, String past) {
    String name = filter.getClass().getSimpleName();
    String refused = losingMoreThan(maxLoss, " and\n");
    if (!refused.isEmpty()) {
      // Weka's windows show a message on as many lines as it has.
      throw new IllegalArgumentException(
          name + " would " + verb + " " + refused + ", more than maxLoss allows.\n" + WHY
              + "\nTo go on, raise maxLoss (-L). 1 sets no limit.");
    }
    String worrying = losingMoreThan(MOST, " and ");
    if (!worrying.isEmpty()) {
      System.err.println("Warning: " + name + " " + past + " " + worrying + ". " + WHY);
    }
  }

  /** What each class lost, a line for each. */
  @Override
  public String toString() {
    return losingMoreThan(-1, "\n");
  }

  private String losingMoreThan(double limit, String separator) {
    StringJoiner losses = new StringJoiner(separator);
    for (int label = 0; label < rows.length; label++) {
      double share = (double) lost[label] / Math.max(1, rows[label]);
      if (rows[label] > 0 && share > limit) {
        losses.add(
            String.format(
                Locale.ROOT,
                "%,d of the %,d rows of the class '%s' (%.0f%%)",
                lost[label], rows[label], classes.value(label), 100 * share));
      }
    }
    return losses.toString();
  }
}
