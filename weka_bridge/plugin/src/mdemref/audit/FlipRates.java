package mdemref.audit;

import static mdemref.auto.Numbers.TIE;

import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import mdemref.auto.Numbers;

/**
 * How often each class is mislabelled as each other. A wrong label turns up as often where the
 * learner is sure as where it is not, while classes that overlap are confused mostly where it is
 * unsure. So the rates are read from the surer half of the rows.
 */
final class FlipRates {
  /** Between two classes. Nearer a half, noise looks like no pattern at all. */
  static final double HIGHEST_RATE = 0.35;

  private static final double STRONG_LIFT = 1.5;

  /** The chance [k][j] that a row of class k is labelled j. */
  final double[][] matrix;

  private final Contradictions counts;
  private final boolean[] evenlySpread;
  private final double common;

  FlipRates(double[][] probabilities, int[] y, Contradictions counts) {
    this.counts = counts;
    int classes = counts.sizes.length;
    evenlySpread = new boolean[classes];
    for (int k = 0; k < classes; k++) {
      evenlySpread[k] = counts.isEvenlySpread(k);
    }
    common = commonRate(probabilities, y);
    matrix = new double[classes][classes];
    for (int k = 0; k < classes; k++) {
      for (int j = 0; j < classes; j++) {
        double rate = Math.max(sparingSmallClass(k, j), isTelling(k, j) ? oneWay(k, j) : 0);
        rate = Math.max(rate, ofRankedClass(k, j));
        // Above 0, so that every row gets a rank.
        matrix[k][j] = j == k ? 0 : Math.max(rate, TIE);
      }
      matrix[k][k] = Math.max(1 - Numbers.sum(matrix[k]), 0.05);
    }
  }

  /** Whether a class is too rare to learn, and so looks wrong whatever it is. */
  boolean isRare(int j) {
    double size = counts.sizes[j];
    // A label with under half of the rows that flips alone would bring it was not made by them.
    return size < Contradictions.FEWEST_ROWS
        || !counts.isFound(j) && 2 * size < common * (counts.predictions.length - size)
        || IntStream.range(0, matrix.length).anyMatch(k -> isWeak(k, j));
  }

  /**
   * A rare class can be ranked well and yet never be the likeliest. Its labels among the sure rows
   * may be flips or overlap, so half count.
   */
  private double ofRankedClass(int k, int j) {
    boolean strong = counts.isOnlyRanked(k, j) && counts.lift[k][j] > STRONG_LIFT;
    return (strong ? 0.5 : isWeak(k, j) ? 1 : 0) * sureRate(k, j);
  }

  /** A weak ranking counts only where there is no other rate, and its rows are not flagged. */
  private boolean isWeak(int k, int j) {
    return common == 0 && counts.isOnlyRanked(k, j) && counts.lift[k][j] <= STRONG_LIFT;
  }

  private boolean isTelling(int k, int j) {
    return k != j && (counts.isFound(k) && counts.isFound(j) || evenlySpread[k]);
  }

  /** How often a label is given where the learner finds it least likely. */
  private double commonRate(double[][] probabilities, int[] y) {
    int classes = counts.sizes.length;
    DoubleStream.Builder ofAll = DoubleStream.builder();
    DoubleStream.Builder ofGiven = DoubleStream.builder();
    for (int i = 0; i < y.length; i++) {
      for (int j = 0; j < classes; j++) {
        if (isTelling(counts.predictions[i], j)) {
          ofAll.add(probabilities[i][j]);
        }
      }
      if (isTelling(counts.predictions[i], y[i])) {
        ofGiven.add(probabilities[i][y[i]]);
      }
    }
    double[] pooled = ofAll.build().toArray();
    if (pooled.length == 0) {
      return 0;
    }
    double[] given = ofGiven.build().sorted().toArray();
    double top = Contradictions.topOfLowerHalf(pooled);
    int hits = countUpTo(top, given);
    int enough = Math.max(40, hits / 5);
    // Among many classes even the lower half can overlap, so go as far out as the counts allow.
    if (classes > 2 && hits > enough) {
      top = given[enough - 1] * (1 + TIE);
    }
    double rate = (countUpTo(top, given) + 0.5) / (countUpTo(top, pooled) + 1);
    return Math.min(rate, 2 * HIGHEST_RATE / classes);
  }

  /** The common rate, lowered into a smaller class j whose own rows do not bear it out. */
  private double sparingSmallClass(int k, int j) {
    if (5 * counts.sizes[j] >= 4 * counts.sizes[k] || evenlySpread[k]) {
      return common;
    }
    double ceiling = sureRate(j, k) + Math.sqrt(common * (1 - common) / sure(j, k));
    double overlap = wholeRate(j, k) - common - 2 * Math.sqrt(common / predicted(j));
    return Math.max(Math.min(common, ceiling) - Math.max(overlap, 0), 0.3 * common);
  }

  /** A pair's own rate, as far as overlap and chance cannot explain it. */
  private double oneWay(int k, int j) {
    // Chance alone lifts the largest of all the pairs' rates by up to this many standard errors.
    double classes = counts.sizes.length;
    double errors = Math.sqrt(2 * Math.log(classes * (classes - 1)));
    return Math.min(Math.max(ofSureRows(k, j, errors), ofAllRows(k, j, errors)), HIGHEST_RATE);
  }

  private double ofSureRows(int k, int j, double errors) {
    if (counts.sureLabelled[k][j] < 3) {
      return 0;
    }
    double rate = sureRate(k, j);
    double back = wholeRate(j, k) - Math.min(rate, sureRate(j, k));
    double overlap = (Math.max(rise(k, j), 0) + Math.max(back, 0)) / 2;
    return rate - overlap - errors * Math.sqrt(rate * (1 - rate) / sure(k, j));
  }

  /** A few flips can fall mostly among the unsure rows by luck, and that rise is no overlap. */
  private double ofAllRows(int k, int j, double errors) {
    if (counts.labelled[k][j] < 3) {
      return 0;
    }
    double rate = wholeRate(k, j);
    double variance = rate * (1 - rate);
    double luck = 2 * Math.sqrt(variance * (1 / sure(k, j) + 1 / unsure(k, j)));
    double overlap = Math.max(rise(k, j) - luck, 0) + wholeRate(j, k) / 2;
    return rate - overlap - errors * Math.sqrt(variance / predicted(k));
  }

  private double rise(int k, int j) {
    return (counts.labelled[k][j] - counts.sureLabelled[k][j]) / unsure(k, j) - sureRate(k, j);
  }

  private double unsure(int k, int j) {
    return Math.max(predicted(k) - sure(k, j), 1);
  }

  private double predicted(int k) {
    return Math.max(counts.predicted[k], 1);
  }

  private double sure(int k, int j) {
    return Math.max(counts.sure[k][j], 1);
  }

  private double sureRate(int k, int j) {
    return counts.sureLabelled[k][j] / sure(k, j);
  }

  private double wholeRate(int k, int j) {
    return counts.labelled[k][j] / predicted(k);
  }

  private static int countUpTo(double top, double[] values) {
    return (int) Arrays.stream(values).filter(value -> value <= top).count();
  }
}
