package mdemref.auto;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** A sample as the experts need it: its classes numbered afresh, and weights counted in rows. */
final class Training {
  private static final double NEGLIGIBLE_WEIGHT = 1e-12;

  final Marginals marginals;

  /** The places in the marginals of the classes that have rows. */
  final int[] classes;

  /** The weight of one row in the marginals. */
  final double unit;

  /** The weight of each class in all the data. */
  final double[] totals;

  /** In order of class. */
  final Row[] rows;

  final int[] y;

  /** What each row stands for. */
  final double[] weights;

  Training(Marginals marginals, List<Row> sample, boolean isLarge) {
    this.marginals = marginals;
    double heaviest = sample.stream().mapToDouble(row -> row.weight).max().getAsDouble();
    rows =
        sample.stream().filter(row -> row.weight > NEGLIGIBLE_WEIGHT * heaviest).toArray(Row[]::new);
    classes = Arrays.stream(rows).mapToInt(row -> row.y).distinct().toArray();
    y = Arrays.stream(rows).mapToInt(row -> Arrays.binarySearch(classes, row.y)).toArray();
    // Weights that are all below 1 are shares, and not tiny counts.
    // Trees leave out all copies of a row, so a table that is given twice must count once.
    double lightest = Arrays.stream(rows).mapToDouble(row -> row.weight).min().getAsDouble();
    unit = Math.max(Math.min(heaviest, 1), isLarge ? lightest : 0);
    totals = IntStream.of(classes).mapToDouble(c -> marginals.weight[c] / unit).toArray();
    weights = new double[rows.length];
    for (int start = 0, end = 1; end <= rows.length; end++) {
      if (end == rows.length || y[end] != y[start]) {
        weighClass(start, end);
        start = end;
      }
    }
  }

  /** The chosen rows, which include some of every class. */
  Training(Training whole, int[] chosen) {
    marginals = whole.marginals;
    classes = whole.classes;
    unit = whole.unit;
    totals = whole.totals;
    rows = IntStream.of(chosen).mapToObj(i -> whole.rows[i]).toArray(Row[]::new);
    y = IntStream.of(chosen).map(i -> whole.y[i]).toArray();
    weights = IntStream.of(chosen).mapToDouble(i -> whole.weights[i]).toArray();
  }

  /** Reweights the rows to give each class its share of all the data. */
  Training inTrueShares() {
    double[] thinning = thinning();
    double scale = Numbers.sum(weights) / Numbers.sum(totals);
    for (int i = 0; i < rows.length; i++) {
      weights[i] *= thinning[y[i]] * scale;
    }
    return this;
  }

  /** What leaving a row out takes from its class: one row, or at most half. */
  double leftOutWeight(int i) {
    return Math.min(rows[i].weight / unit, Math.min(totals[y[i]] / 2, 1));
  }

  /** Each class's whole weight over its weight in the sample. */
  double[] thinning() {
    double[] inSample = classWeights();
    Arrays.setAll(inSample, c -> totals[c] / inSample[c]);
    return inSample;
  }

  /** The log share of each class in the sample. */
  double[] logPrior() {
    double[] inSample = classWeights();
    double total = Numbers.sum(inSample);
    Arrays.setAll(inSample, c -> Math.log(inSample[c] / total));
    return inSample;
  }

  /** One attribute's values. */
  double[] column(int j) {
    double[] values = new double[rows.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = rows[i].x[j];
    }
    return values;
  }

  private double[] classWeights() {
    double[] sums = new double[classes.length];
    for (int i = 0; i < y.length; i++) {
      sums[y[i]] += weights[i];
    }
    return sums;
  }

  /** A light row was lucky to be kept and speaks for those that were not; a heavy one for itself. */
  private void weighClass(int start, int end) {
    double[] own = Arrays.stream(rows, start, end).mapToDouble(row -> row.weight).toArray();
    double[] rising = Numbers.sortedKnown(own);
    double kept = Numbers.sum(rising);
    double shared = Math.max(marginals.weight[rows[start].y] - kept, 0);
    double level = Double.POSITIVE_INFINITY;
    for (int k = 0; k < rising.length; k++) {
      shared += rising[k];
      level = Math.min(level, shared / (k + 1));
    }
    for (int i = 0; i < own.length; i++) {
      own[i] = Math.max(own[i], level);
    }
    double scale = kept / Numbers.sum(own);
    for (int i = 0; i < own.length; i++) {
      weights[start + i] = own[i] * scale / unit;
    }
  }
}
