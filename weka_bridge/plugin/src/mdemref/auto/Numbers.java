package mdemref.auto;

import java.util.Arrays;

/** Arithmetic that several parts share. */
public final class Numbers {
  /** Probabilities that differ by less than this share are equal. */
  public static final double TIE = 1e-9;

  private Numbers() {}

  /** top / bottom, and 0 where there is nothing to divide by. */
  static double ratio(double top, double bottom) {
    return top / (bottom > 0 ? bottom : Double.POSITIVE_INFINITY);
  }

  /** NaN stays NaN. */
  public static double clip(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
  }

  static double square(double value) {
    return value * value;
  }

  public static double sum(double[] values) {
    double sum = 0;
    for (double value : values) {
      sum += value;
    }
    return sum;
  }

  static double max(double[] values) {
    double max = Double.NEGATIVE_INFINITY;
    for (double value : values) {
      max = value > max ? value : max;
    }
    return max;
  }

  public static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += a[i] * b[i];
    }
    return sum;
  }

  /** Turns scores into probabilities in place. Returns the log of the sum of their exponentials. */
  public static double softmax(double[] scores) {
    double top = max(scores);
    double total = 0;
    for (int c = 0; c < scores.length; c++) {
      scores[c] = Math.exp(scores[c] - top);
      total += scores[c];
    }
    for (int c = 0; c < scores.length; c++) {
      scores[c] /= total;
    }
    return top + Math.log(total);
  }

  /** The first of the classes that tie for the highest probability. */
  public static int likeliest(double[] probabilities) {
    double least = max(probabilities) * (1 - TIE);
    int c = 0;
    while (probabilities[c] < least) {
      c++;
    }
    return c;
  }

  /** The values that are not missing, in rising order. */
  static double[] sortedKnown(double[] values) {
    double[] known = new double[values.length];
    int count = 0;
    for (double value : values) {
      if (!Double.isNaN(value)) {
        known[count++] = value;
      }
    }
    Arrays.sort(known, 0, count);
    return Arrays.copyOf(known, count);
  }
}
