package mdemref.auto;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A trained AutoMDEM. Rows wait, enter the summary in blocks, and are blended when a prediction
 * needs them. The blend follows from the summary, so it is not saved. "The method in full", in the
 * project's docs/spec/mdem-auto.md, states every step.
 */
public final class AutoModel implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int CELLS_AT_ONCE = 500_000;
  private static final int ROWS_AT_ONCE = 2048;

  private final Summary summary;
  private final List<Row> waiting = new ArrayList<>();
  private transient Blend blend;

  /** A sample size or half-life of 0 is none. */
  public AutoModel(Layout layout, int sampleSize, double halfLife) {
    summary = new Summary(layout, sampleSize, halfLife);
  }

  public Layout layout() {
    return summary.layout;
  }

  public synchronized void learn(double[] values, int y, double weight) {
    if (weight > 0) {
      waiting.add(Row.of(values, y, weight));
    }
    int blockSize = Math.max(CELLS_AT_ONCE / Math.max(values.length, 1), summary.sampleSize);
    if (waiting.size() >= blockSize) {
      takeInWaitingRows();
    }
  }

  /** Makes every row so far count in the next prediction. */
  public synchronized void catchUp() {
    takeInWaitingRows();
    if (summary.rows > (blend == null ? 0 : blend.rows)) {
      blend = new Blend(summary);
    }
  }

  /** By row and class. All are 0 while no row has been learned. */
  public double[][] probabilities(double[][] rows) {
    Blend current = recentBlend();
    if (current == null) {
      return new double[rows.length][summary.layout.classes];
    }
    double[][] probabilities = new double[rows.length][];
    for (int start = 0; start < rows.length; start += ROWS_AT_ONCE) {
      int end = Math.min(start + ROWS_AT_ONCE, rows.length);
      double[][] part = current.probabilities(Arrays.copyOfRange(rows, start, end));
      System.arraycopy(part, 0, probabilities, start, part.length);
    }
    return probabilities;
  }

  public String describe(int decimals) {
    Blend current = recentBlend();
    return current == null
        ? "AutoMDEM: no row has had both a class and a weight."
        : BlendPrintout.of(current, summary.layout, decimals);
  }

  /** Blending after each row of a stream would be slow, so a blend serves for a batch of them. */
  private synchronized Blend recentBlend() {
    if (blend == null || summary.rows + waiting.size() - blend.rows >= batchSize()) {
      catchUp();
    }
    return blend;
  }

  private long batchSize() {
    double most = Math.min(blend.rows / 8.0, summary.halfLife / 2);
    return (long) (blend.hasTrees ? most : Math.min(most, summary.sampleSize));
  }

  private void takeInWaitingRows() {
    if (!waiting.isEmpty()) {
      summary.learn(waiting);
      waiting.clear();
    }
  }
}
