package mdemref.auto;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * The columns of a nominal attribute with many labels: some classes' shares, then a count. They are
 * rounded, so that the order of summing cannot change their bins.
 */
final class Code {
  /** A training row's shares come from the rows of the other folds. */
  static final int FOLDS = 12;

  private static final int MOST_SHARES = 8;
  private static final double MOST_PRIOR_ROWS = 1000;

  final int attribute;

  /** By column, and by label and then a missing one. */
  final double[][] byLabel;

  private final Training training;
  private final int[] chosen;
  private final int[] codes;
  private final double[] prior;
  private final double strength;

  /** By class and label, and the same for all classes together. */
  private final double[][] counts;

  private final double[] sizes;

  Code(Training training, int attribute) {
    this.training = training;
    this.attribute = attribute;
    double[][] table = training.marginals.labels[attribute];
    counts = new double[training.classes.length][table.length + 1];
    sizes = new double[table.length + 1];
    for (int c = 0; c < counts.length; c++) {
      for (int label = 0; label < table.length; label++) {
        counts[c][label] = table[label][training.classes[c]] / training.unit;
        sizes[label] += counts[c][label];
      }
    }
    double known = Numbers.sum(sizes);
    prior = Arrays.stream(counts).mapToDouble(each -> Numbers.sum(each) / known).toArray();
    strength = priorRows(known);
    double total = Numbers.sum(training.totals);
    chosen =
        IntStream.range(0, counts.length)
            .boxed()
            .sorted(Comparator.comparingDouble(c -> -Math.rint(training.totals[c] / total * 1e9)))
            .limit(counts.length == 2 ? 1 : MOST_SHARES)
            .mapToInt(c -> c)
            .toArray();
    codes =
        Arrays.stream(training.column(attribute))
            .mapToInt(code -> Double.isNaN(code) ? table.length : (int) code)
            .toArray();
    double[][] ofChosen = IntStream.of(chosen).mapToObj(c -> counts[c]).toArray(double[][]::new);
    byLabel = columns(ofChosen, sizes, sizes);
  }

  /** For the sample. Shares leave out each row's fold, and the fold FOLDS. */
  double[][] byRow(int[] folds) {
    double[][] others = new double[chosen.length][];
    Arrays.setAll(others, k -> withoutFolds(counts[chosen[k]], chosen[k], folds));
    double[] rest = new double[codes.length];
    Arrays.setAll(rest, i -> sizes[codes[i]] - ownWeight(i, -1));
    return columns(others, withoutFolds(sizes, -1, folds), rest);
  }

  private double[] withoutFolds(double[] count, int ofClass, int[] folds) {
    double[][] byFold = new double[FOLDS + 1][count.length];
    for (int i = 0; i < codes.length; i++) {
      byFold[folds[i]][codes[i]] += ownWeight(i, ofClass);
    }
    double[] others = new double[codes.length];
    for (int i = 0; i < codes.length; i++) {
      double own = folds[i] < FOLDS ? byFold[folds[i]][codes[i]] : 0;
      others[i] = Math.max(count[codes[i]] - byFold[FOLDS][codes[i]] - own, 0);
    }
    return others;
  }

  /** What a row adds to its label's count in a class, or for -1 in all. */
  private double ownWeight(int i, int ofClass) {
    boolean counted = codes[i] < sizes.length - 1 && (ofClass < 0 || training.y[i] == ofClass);
    return counted ? training.rows[i].weight / training.unit : 0;
  }

  private double[][] columns(double[][] byClass, double[] ofAll, double[] count) {
    double[][] columns = new double[chosen.length + 1][count.length];
    for (int i = 0; i < count.length; i++) {
      for (int k = 0; k < chosen.length; k++) {
        double share = (byClass[k][i] + strength * prior[chosen[k]]) / (ofAll[i] + strength);
        columns[k][i] = Math.rint(share * 0x1p20);
      }
      columns[chosen.length][i] = Math.rint(count[i] * 16) + 0.0;
    }
    return columns;
  }

  /** The rows' worth of the prior that a label starts from: variance within over between labels. */
  private double priorRows(double total) {
    double impurity = 1 - Numbers.dot(prior, prior);
    double beyondChance = impurity;
    double typicalSize = 0;
    for (int label = 0; label < sizes.length; label++) {
      if (sizes[label] > 0) {
        for (int c = 0; c < counts.length; c++) {
          beyondChance += Numbers.square(counts[c][label] / sizes[label] - prior[c]) * sizes[label];
        }
        beyondChance -= impurity;
        typicalSize += sizes[label] * (sizes[label] / total);
      }
    }
    if (beyondChance <= 1e-9 * total) {
      return MOST_PRIOR_ROWS;
    }
    double within = impurity * (total - typicalSize);
    return Numbers.clip(Math.rint(within / beyondChance - 0.9999), 1, MOST_PRIOR_ROWS);
  }
}
