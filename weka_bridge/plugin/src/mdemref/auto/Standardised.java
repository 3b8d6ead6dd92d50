package mdemref.auto;

import static mdemref.auto.Numbers.square;

import java.util.Arrays;
import java.util.stream.IntStream;

/** The co-moments of the features that vary, each scaled to a variance of 1. */
final class Standardised {
  /** Per feature, the rows' worth of a simpler covariance that each one starts from. */
  private static final double PRIOR_ROWS = 0.1;

  /** Keeps duplicated columns apart, however many rows there are. */
  private static final double RIDGE = 1e-6;

  final int size;
  final double priorRows;
  final double[][] mean;

  private final Training training;
  private final CoMoments comoments;
  private final Features features;
  private final int[] used;
  private final double[] centre;
  private final double[] deviation;
  private final double[][] pooled;

  Standardised(Training training, CoMoments comoments) {
    this.training = training;
    this.comoments = comoments;
    features = comoments.features;
    double total = Numbers.sum(training.totals);
    int classes = training.classes.length;
    centre = new double[features.size];
    double[] variance = new double[features.size];
    for (int f = 0; f < features.size; f++) {
      for (int c = 0; c < classes; c++) {
        centre[f] += training.totals[c] * comoments.mean[training.classes[c]][f];
      }
      centre[f] /= total;
      for (int c = 0; c < classes; c++) {
        int place = training.classes[c];
        double between = square(comoments.mean[place][f] - centre[f]);
        variance[f] += training.totals[c] / total * (comoments.covariance[place][f][f] + between);
      }
    }
    // Rounding leaves a trace of variance in a flag that is always 1.
    used =
        IntStream.range(0, features.size)
            .filter(f -> variance[f] > Expert.LEAST_VARIANCE + 1e-20 * square(centre[f]))
            .toArray();
    size = used.length;
    deviation = IntStream.of(used).mapToDouble(f -> Math.sqrt(variance[f])).toArray();
    priorRows = PRIOR_ROWS * Math.max(size, 1);
    mean = new double[classes][size];
    pooled = new double[size][size];
    for (int c = 0; c < classes; c++) {
      double[] own = comoments.mean[training.classes[c]];
      Arrays.setAll(mean[c], f -> (own[used[f]] - centre[used[f]]) / deviation[f]);
      addScatter(c, pooled);
    }
    for (int f = 0; f < size; f++) {
      pooled[f][f] += priorRows + RIDGE * total;
    }
  }

  /** The upper triangle of the scatter matrix of all classes, times a factor. */
  double[][] pooled(double factor) {
    double[][] matrix = new double[size][size];
    for (int f = 0; f < size; f++) {
      for (int g = f; g < size; g++) {
        matrix[f][g] = factor * pooled[f][g];
      }
    }
    return matrix;
  }

  /** Adds a class's weight times its covariance to the upper triangle of a matrix. */
  void addScatter(int c, double[][] matrix) {
    for (int f = 0; f < size; f++) {
      double[] covariance = comoments.covariance[training.classes[c]][used[f]];
      for (int g = f; g < size; g++) {
        matrix[f][g] += covariance[used[g]] / (deviation[f] * deviation[g]) * training.totals[c];
      }
    }
  }

  /** In standard deviations from the mean, where a value that never was missing before stands. */
  double[] values(double[] x) {
    double[] values = new double[size];
    for (int f = 0; f < size; f++) {
      int j = features.attribute[used[f]];
      if (!Double.isNaN(x[j]) || training.marginals.everMissing[j]) {
        values[f] = (features.value(used[f], x) - centre[used[f]]) / deviation[f];
      }
    }
    return values;
  }

  /** The features that are missing numbers, with no flag to say so. */
  int[] unknown(double[] x) {
    int[] unknown = new int[size];
    int count = 0;
    for (int f = 0; f < size; f++) {
      if (training.marginals.isUnexpectedGap(features.attribute[used[f]], x)) {
        unknown[count++] = f;
      }
    }
    return Arrays.copyOf(unknown, count);
  }
}
