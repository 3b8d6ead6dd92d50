package mdemref.audit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.core.BatchPredictor;
import weka.core.Instances;

/** Each row's probabilities, from a classifier that was trained on the other folds. */
final class OutOfFold {
  private static final int FOLDS = 5;

  /** More rows than this with equal values are taken as separate observations. */
  private static final int MOST_COPIES = 10;

  private static final double LEAST_PROBABILITY = 1e-4;

  private OutOfFold() {}

  /** By row, and by each of the classes that are given. Copies of a row share their mean. */
  static double[][] probabilities(SortedRows sorted, Classifier learner, int[] classes)
      throws Exception {
    int[] folds = deal(sorted);
    boolean[] repeats = repeats(sorted);
    double[][] answers = new double[folds.length][];
    for (int fold = 0; fold < FOLDS; fold++) {
      Instances train = new Instances(sorted.rows, folds.length);
      Instances test = new Instances(sorted.rows, 0);
      for (int i = 0; i < folds.length; i++) {
        if (folds[i] == fold) {
          test.add(sorted.rows.get(i));
        } else if (!repeats[i]) {
          train.add(sorted.rows.get(i));
        }
      }
      double[][] ofFold = predict(learner, train, test);
      for (int i = 0, next = 0; next < ofFold.length; i++) {
        if (folds[i] == fold) {
          answers[i] = ofFold[next++];
        }
      }
    }
    for (int start = 0, end; start < folds.length; start = end) {
      end = sorted.endOfCopies(start);
      Arrays.fill(answers, start, end, flooredMean(answers, start, end, classes));
    }
    return answers;
  }

  /**
   * Deals each class's rows round the folds. A few copies of a row are dealt as one hand, so that
   * they cannot vouch for each other's label.
   */
  private static int[] deal(SortedRows sorted) {
    List<int[]> hands = new ArrayList<>();
    for (int start = 0, end; start < sorted.y.length; start = end) {
      end = sorted.endOfCopies(start);
      if (end - start > MOST_COPIES) {
        IntStream.range(start, end).forEach(i -> hands.add(new int[] {i, i + 1}));
      } else {
        hands.add(new int[] {start, end});
      }
    }
    hands.sort(Comparator.comparingInt(hand -> sorted.y[hand[0]]));
    int[] folds = new int[sorted.y.length];
    for (int turn = 0; turn < hands.size(); turn++) {
      Arrays.fill(folds, hands.get(turn)[0], hands.get(turn)[1], turn % FOLDS);
    }
    return folds;
  }

  /**
   * All but the last of a few copies that agree. A classifier that met them all would take a
   * repeated slip for a pattern.
   */
  private static boolean[] repeats(SortedRows sorted) {
    boolean[] repeats = new boolean[sorted.y.length];
    for (int start = 0, end; start < repeats.length; start = end) {
      end = sorted.endOfCopies(start);
      if (end - start <= MOST_COPIES && sorted.y[start] == sorted.y[end - 1]) {
        Arrays.fill(repeats, start, end - 1, true);
      }
    }
    return repeats;
  }

  private static double[][] predict(Classifier learner, Instances train, Instances test)
      throws Exception {
    double[][] answers = new double[test.numInstances()][train.numClasses()];
    if (test.isEmpty() || train.sumOfWeights() == 0) {
      Arrays.stream(answers).forEach(row -> Arrays.fill(row, 1.0 / row.length));
      return answers;
    }
    Classifier model = AbstractClassifier.makeCopy(learner);
    model.buildClassifier(train);
    test.forEach(row -> row.setClassMissing());
    if (model instanceof BatchPredictor) {
      return ((BatchPredictor) model).distributionsForInstances(test);
    }
    for (int i = 0; i < answers.length; i++) {
      answers[i] = model.distributionForInstance(test.get(i));
    }
    return answers;
  }

  private static double[] flooredMean(double[][] answers, int start, int end, int[] classes) {
    double[] mean = new double[classes.length];
    for (int k = 0; k < mean.length; k++) {
      for (int i = start; i < end; i++) {
        mean[k] += answers[i][classes[k]];
      }
      if (!Double.isFinite(mean[k])) {
        throw new IllegalArgumentException(
            "The audit's classifier gave a probability that is not a number. Try another.");
      }
      mean[k] = Math.max(mean[k] / (end - start), LEAST_PROBABILITY);
    }
    return mean;
  }
}
