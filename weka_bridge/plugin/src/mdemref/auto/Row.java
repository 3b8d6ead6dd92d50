package mdemref.auto;

import java.io.Serializable;

/** A training row, with a hash of its values that stands in for every random choice about it. */
final class Row implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final long LOW_53_BITS = (1L << 53) - 1;

  /** The difference of any two values must be finite too. */
  private static final double LARGEST = 1e300;

  final double[] x;
  final int y;
  final double weight;
  final long hash;

  private Row(double[] x, int y, double weight, long hash) {
    this.x = x;
    this.y = y;
    this.weight = weight;
    this.hash = hash;
  }

  static Row of(double[] values, int y, double weight) {
    double[] x = new double[values.length];
    long sum = 0;
    for (int j = 0; j < x.length; j++) {
      x[j] = Numbers.clip(values[j], -LARGEST, LARGEST);
      sum += Hashes.mix(Hashes.bits(x[j]) + Hashes.mix(j + 1));
    }
    return new Row(x, y, weight, Hashes.mix(sum) & LOW_53_BITS);
  }

  Row weighing(double newWeight) {
    return newWeight == weight ? this : new Row(x, y, newWeight, hash);
  }
}
