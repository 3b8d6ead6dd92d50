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

  Contradictions(double[][] probabilities, int[] y, int classes) {
    predictions = Arrays.stream(probabilities).mapToInt(Numbers::likeliest).toArray();
    predicted = new double[classes];
    sizes = new double[classes];
    labelled = new double[classes][classes];
    sure = new double[classes][classes];
    sureLabelled = new double[classes][classes];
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

  /** Whether the learner finds a class more often than guessing would. */
  boolean isRecognised(int k) {
    double share = sizes[k] / predictions.length;
    double rest = 1 - predicted[k] / predictions.length;
    double error = Math.sqrt(predicted[k] * share * (1 - share) * rest);
    return isFound(k) && labelled[k][k] - predicted[k] * share > 2 * error + TIE;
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

  private void countSure(int k, double[][] probabilities, int[] y) {
    int[] own = IntStream.range(0, y.length).filter(i -> predictions[i] == k).toArray();
    double[] values = new double[own.length];
    for (int j = 0; j < sizes.length; j++) {
      for (int i = 0; i < own.length; i++) {
        values[i] = probabilities[own[i]][j];
      }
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
