package mdemref;

import java.io.Serializable;

/**
 * The count, mean and central sums of one column in one class. Central sums, unlike the paper's
 * power sums, keep their precision on values far from zero, such as timestamps.
 */
final class Moments implements Serializable {
  private static final long serialVersionUID = 1L;

  /** sums[k] is the weighted sum of (x - mean)^k, so sums[0] is the count and sums[1] is 0. */
  private final double[] sums;

  private double mean;

  Moments(int order) {
    sums = new double[order + 1];
  }

  Moments(Moments other) {
    sums = other.sums.clone();
    mean = other.mean;
  }

  double count() {
    return sums[0];
  }

  double mean() {
    return mean;
  }

  /** The central moment of the highest order kept. */
  double moment() {
    return sums[sums.length - 1] / sums[0];
  }

  void add(double x, double weight) {
    double count = sums[0] + weight;
    double shift = (x - mean) * (weight / count);
    double distance = (x - mean) * (sums[0] / count);
    for (int p = sums.length - 1; p >= 2; p--) {
      sums[p] += recentring(p, shift) + weight * power(distance, p);
    }
    sums[0] = count;
    mean += shift;
  }

  /** The count times the change that x would make to the moment, or at order 1 to the mean. */
  double displacement(double x) {
    int p = sums.length - 1;
    double n = sums[0];
    double shift = (x - mean) / (n + 1);
    if (p == 1) {
      return n * shift;
    }
    return n / (n + 1) * (power(n * shift, p) - sums[p] / n + recentring(p, shift));
  }

  /** What moving the mean by `shift` adds to the central sum of order p. */
  private double recentring(int p, double shift) {
    double change = 0;
    double factor = 1;
    for (int k = 1; k <= p; k++) {
      factor *= -shift * (p - k + 1) / k;
      change += factor * sums[p - k];
    }
    return change;
  }

  /** Measures the values from `step`, and no longer from 0. */
  void moveOrigin(double step) {
    mean = sums[0] > 0 ? mean - step : 0;
  }

  /** Changes the unit, so that every value seen so far counts as `factor` times itself. */
  void rescale(double factor) {
    mean *= factor;
    for (int k = 2; k < sums.length; k++) {
      sums[k] *= power(factor, k);
    }
  }

  static double power(double base, int exponent) {
    double result = 1;
    for (int i = 0; i < exponent; i++) {
      result *= base;
    }
    return result;
  }
}
