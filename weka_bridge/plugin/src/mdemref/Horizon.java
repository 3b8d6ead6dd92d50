package mdemref;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Arrays;

/** The latest values of one numeric attribute, which give a new value its bin. */
final class Horizon implements Serializable {
  private static final long serialVersionUID = 1L;

  private final int length;
  private final int bins;
  private final ArrayDeque<Double> arrivals = new ArrayDeque<>();
  private double[] sorted = new double[16];

  Horizon(int length, int bins) {
    this.length = length;
    this.bins = bins;
  }

  /** Bins the value by its rank among the earlier ones, and then remembers it. */
  int bin(double value) {
    int bin = (int) ((long) bins * countBelow(value) / (arrivals.size() + 1));
    if (arrivals.size() == length) {
      int oldest = countBelow(arrivals.getFirst());
      System.arraycopy(sorted, oldest + 1, sorted, oldest, length - oldest - 1);
      arrivals.removeFirst();
    } else if (arrivals.size() == sorted.length) {
      sorted = Arrays.copyOf(sorted, 2 * sorted.length);
    }
    int place = countBelow(value);
    System.arraycopy(sorted, place, sorted, place + 1, arrivals.size() - place);
    sorted[place] = value;
    arrivals.addLast(value);
    return bin;
  }

  /** Arrays.binarySearch would land on any of several equal values, and tell 0.0 from -0.0. */
  private int countBelow(double value) {
    int low = 0;
    int high = arrivals.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (sorted[middle] < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
