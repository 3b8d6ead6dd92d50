package mdemref.audit;

import static mdemref.auto.Numbers.TIE;

import java.util.Arrays;
import java.util.stream.IntStream;
import mdemref.auto.Numbers;

/** How labels and predictions differ. A count [k][j] is of the rows that are predicted to be k. */
final class Contradictions {
  /** That a class needs to be learned. */
  static final int FEWEST_ROWS = 5;

  final int[] predictions;

  /** The rows that are predicted to be each class, and those that are labelled so. */
  final double[] predicted;

  final double[] sizes;

  /** Those labelled j. */
  final double[][] labelled;

  /** The half of them to which the learner gives j the least probability. */
  final double[][] sure;

  /** Those of that half that are labelled j. */
  final double[][] sureLabelled;

  /** The mean probability of j in those labelled j, over its mean in them all. */
  final double[][] lift;

  Contradictions(double[][] probabilities, int[] y, int classes) {
    predictions = Arrays.stream(probabilities).mapToInt(Numbers::likeliest).toArray();
    predicted = new double[classes];
    sizes = new double[classes];
    labelled = new double[classes][classes];
    sure = new double[classes][classes];
    sureLabelled = new double[classes][classes];
    lift = new double[classes][classes];
    for (int i = 0; i < y.length; i++) {
      predicted[predictions[i]]++;
      sizes[y[i]]++;
      labelled[predictions[i]][y[i]]++;
    }
    IntStream.of(predictions).distinct().forEach(k -> countSure(k, probabilities, y));
  }

  /** The highest value that belongs to the lower half: the median, or one that ties with it. */
  static double topOfLowerHalf(double[] values) {
    double[] rising = values.clone();
    Arrays.sort(rising);
    return rising[rising.length / 2] * (1 + TIE);
  }

  /** A class that the learner hardly ever finds is contradicted, mislabelled or not. */
  boolean isFound(int k) {
    return labelled[k][k] >= FEWEST_ROWS;
  }

  /** Whether the learner predicts or ranks a class better than guessing would. */
  boolean isRecognised(int k) {
    return beatsGuessing(labelled[k][k], predicted[k], sizes[k], predictions.length, 2)
        || IntStream.range(0, sizes.length).anyMatch(j -> isOnlyRanked(k, j) || isOnlyRanked(j, k));
  }

  /** Whether j is hardly ever found, yet gathers in the half of k's rows where it is likelier. */
  boolean isOnlyRanked(int k, int j) {
    double right = labelled[k][j] - sureLabelled[k][j];
    return isFound(k)
        && !isFound(j)
        && beatsGuessing(right, predicted[k] - sure[k][j], labelled[k][j], predicted[k], 2.5);
  }

  /** Whether a class's rows carry three or more other labels about as often, as random flips do. */
  boolean isEvenlySpread(int k) {
    double least = Double.POSITIVE_INFINITY;
    double most = 0;
    for (int j = 0; j < sizes.length; j++) {
      if (j != k) {
        least = Math.min(least, labelled[k][j]);
        most = Math.max(most, labelled[k][j]);
      }
    }
    return sizes.length >= 4 && least >= 20 && most <= 2 * least && 2 * most <= labelled[k][k];
  }

  /** Whether the chosen rows have a label more often than luck explains, by so many errors. */
  private static boolean beatsGuessing(
      double right, double chosen, double labelled, double rows, double errors) {
    double share = labelled / rows;
    double error = Math.sqrt(chosen * share * (1 - share) * (1 - chosen / rows));
    return right >= FEWEST_ROWS && right - chosen * share > errors * error + TIE;
  }

  private void countSure(int k, double[][] probabilities, int[] y) {
    int[] own = IntStream.range(0, y.length).filter(i -> predictions[i] == k).toArray();
    double[] values = new double[own.length];
    for (int j = 0; j < sizes.length; j++) {
      for (int i = 0; i < own.length; i++) {
        values[i] = probabilities[own[i]][j];
        lift[k][j] += y[own[i]] == j ? values[i] / labelled[k][j] : 0;
      }
      lift[k][j] /= Numbers.sum(values) / own.length;
      double top = topOfLowerHalf(values);
      for (int i = 0; i < own.length; i++) {
        if (values[i] <= top) {
          sure[k][j]++;
          sureLabelled[k][j] += y[own[i]] == j ? 1 : 0;
        }
      }
    }
  }
}
