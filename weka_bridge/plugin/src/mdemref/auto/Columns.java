package mdemref.auto;

import java.util.Arrays;
import java.util.stream.IntStream;

/** What trees split: the attributes that vary in the sample, then flags for missing numbers. */
final class Columns {
  private static final double MISSING_LABEL = -1;

  final int size;
  final int[] attribute;
  final boolean[] nominal;

  /** Each column's distinct values in the sample, in rising order. None is missing. */
  final double[][] levels;

  /** By column and row: the place of its value among the levels. Small numbers are quicker. */
  final char[][] ranks;

  private final boolean[] isFlag;

  /** What a missing value stands at. It is NaN in an attribute that was never missing. */
  private final double[] fill;

  Columns(Training training) {
    Marginals marginals = training.marginals;
    int width = marginals.layout.width;
    fill = new double[width];
    Arrays.setAll(fill, j -> marginals.everMissing[j] ? standIn(training, j) : Double.NaN);
    IntStream flagged = IntStream.of(marginals.layout.numeric).filter(j -> marginals.everMissing[j]);
    int[] all = IntStream.concat(IntStream.range(0, width), flagged).toArray();
    double[][] values = new double[all.length][training.rows.length];
    for (int i = 0; i < training.rows.length; i++) {
      for (int k = 0; k < all.length; k++) {
        values[k][i] = value(training.rows[i].x, all[k], k >= width);
      }
    }
    int[] varying = IntStream.range(0, all.length).filter(k -> varies(values[k])).toArray();
    int[] used = varying.length > 0 || width == 0 ? varying : new int[] {0};
    size = used.length;
    attribute = new int[size];
    nominal = new boolean[size];
    isFlag = new boolean[size];
    levels = new double[size][];
    ranks = new char[size][training.rows.length];
    for (int k = 0; k < size; k++) {
      attribute[k] = all[used[k]];
      nominal[k] = marginals.layout.isNominal(attribute[k]);
      isFlag[k] = used[k] >= width;
      levels[k] = distinct(values[used[k]]);
      for (int i = 0; i < training.rows.length; i++) {
        ranks[k][i] = (char) rank(k, values[used[k]][i], 0, levels[k].length - 1);
      }
    }
  }

  double[] of(double[] x) {
    double[] values = new double[size];
    for (int k = 0; k < size; k++) {
      values[k] = value(x, attribute[k], isFlag[k]);
    }
    return values;
  }

  /** The place of a column's highest level that is not above a value, from `low` to `high`. */
  int rank(int column, double value, int low, int high) {
    double[] rising = levels[column];
    for (int count = high - low + 1; count > 1; count -= count >> 1) {
      low += (count >> 1) & (Tree.side(rising[low + (count >> 1)], false, value) - 1);
    }
    return low;
  }

  private double value(double[] x, int j, boolean asFlag) {
    if (Double.isNaN(x[j])) {
      return asFlag ? 1 : fill[j];
    }
    return asFlag ? 0 : x[j];
  }

  private static double standIn(Training training, int j) {
    if (training.marginals.layout.isNominal(j)) {
      return MISSING_LABEL;
    }
    double[] seen = Numbers.sortedKnown(training.column(j));
    return seen.length == 0 ? 0 : seen[seen.length / 2];
  }

  private static double[] distinct(double[] values) {
    double[] rising = Numbers.sortedKnown(values);
    int count = 1;
    for (double value : rising) {
      if (value != rising[count - 1]) {
        rising[count++] = value;
      }
    }
    return Arrays.copyOf(rising, count);
  }

  private static boolean varies(double[] values) {
    return Arrays.stream(values).anyMatch(value -> value != values[0]);
  }
}
