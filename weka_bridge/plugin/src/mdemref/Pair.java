package mdemref;

import java.io.Serializable;

/** How often two values occur together in the window, by class. */
final class Pair implements Serializable {
  private static final long serialVersionUID = 1L;

  private final int[] counts;
  private int total;

  /** Global memory only: the confidences summed over the first `summedTo` window positions. */
  private final double[] sums;

  private long summedTo;

  Pair(int classes, boolean global) {
    counts = new int[classes];
    sums = global ? new double[classes] : null;
  }

  int total() {
    return total;
  }

  void count(int label, int change, long positions) {
    catchUp(positions);
    counts[label] += change;
    total += change;
  }

  /** Adds each class's confidence to its score, the given number of times. */
  void vote(double[] scores, int times, long positions) {
    catchUp(positions);
    double whole = total;
    if (sums != null) {
      whole = 0;
      for (double sum : sums) {
        whole += sum;
      }
    }
    for (int c = 0; c < scores.length && whole > 0; c++) {
      scores[c] += times * (sums == null ? counts[c] : sums[c]) / whole;
    }
  }

  /** The counts have stood still since the last call, so the positions between add the same. */
  private void catchUp(long positions) {
    if (sums != null && total > 0 && positions > summedTo) {
      for (int c = 0; c < sums.length; c++) {
        sums[c] += (double) (positions - summedTo) * counts[c] / total;
      }
    }
    summedTo = positions;
  }
}
