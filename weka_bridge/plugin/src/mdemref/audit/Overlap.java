package mdemref.audit;

import static mdemref.auto.Numbers.TIE;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import mdemref.auto.Numbers;

/**
 * Whether the labels that contradict a learner can be told from an overlap of the classes. Wrong
 * labels are as common where the learner is sure as where it is not. Overlap thins out as it gets
 * surer. So a rate of contradictions shows wrong labels only where it has levelled off.
 */
final class Overlap {
  private static final int ALL = 0;
  private static final int HALF = 1;
  private static final int QUARTER = 2;

  private static final double MOST_OVERLAP = 0.25;
  private static final double MOST_FALL = 0.1;
  private static final double LUCK = 2.5;
  private static final double LEAST_NOISE = 0.25;
  private static final double SWAMPED = 2;
  private static final double FEWEST_BACK = 3;

  /** Rows by prediction and label: all of them, the surer half and the surest quarter. */
  private final double[][][] counts;

  private final double[][] predicted;
  private final boolean tablePasses;

  /** The rate of one wrong label, in the pairs that show it by themselves. */
  private final double common;

  Overlap(double[][] probabilities, int[] predictions, int[] y, int classes) {
    counts = new double[3][classes][classes];
    predicted = new double[3][classes];
    IntStream.of(predictions).distinct().forEach(k -> count(k, probabilities, predictions, y));
    double[] total = parts(part -> Numbers.sum(predicted[part]));
    double[] wrong = total.clone();
    double labels = 0;
    double rows = 0;
    for (int k = 0; k < classes; k++) {
      for (int part = ALL; part <= QUARTER; part++) {
        wrong[part] -= counts[part][k][k];
      }
      for (int j = 0; j < classes; j++) {
        if (j != k && isLevel(k, j) && standsOut(k, j)) {
          labels += counts[HALF][k][j];
          rows += predicted[HALF][k];
        }
      }
    }
    tablePasses = levelsOff(wrong, total, classes, 1) && reachesSureRows(wrong);
    common = labels / Math.max(rows, 1);
  }

  /** Whether rows of class k that are wrongly labelled j can be told from overlap. */
  boolean isSeparable(int k, int j) {
    // Flips can swamp a small class. Then the rate that the other pairs show explains its label.
    boolean swamped = counts[ALL][k][j] <= SWAMPED * common * predicted[ALL][k] + TIE;
    return tablePasses && isLevel(k, j) && (standsOut(k, j) || swamped);
  }

  private void count(int k, double[][] probabilities, int[] predictions, int[] y) {
    int[] own = IntStream.range(0, y.length).filter(i -> predictions[i] == k).toArray();
    double[] confidence = new double[own.length];
    Arrays.setAll(confidence, i -> Arrays.stream(probabilities[own[i]]).max().orElse(0));
    double[] rising = Arrays.stream(confidence).sorted().toArray();
    double[] cuts = {rising[0], rising[(own.length - 1) / 2], rising[3 * (own.length - 1) / 4]};
    for (int part = ALL; part <= QUARTER; part++) {
      for (int i = 0; i < own.length; i++) {
        if (confidence[i] >= cuts[part] * (1 - TIE)) {
          counts[part][k][y[own[i]]]++;
          predicted[part][k]++;
        }
      }
    }
  }

  private double[] mixed(int k, int j) {
    return parts(part -> counts[part][k][j] + counts[part][j][k]);
  }

  private double[] rows(int k, int j) {
    double[] mixed = mixed(k, j);
    return parts(part -> Math.max(mixed[part] + counts[part][k][k] + counts[part][j][j], 1));
  }

  /** The table has given the proof, so a pair's few rows need no margin. */
  private boolean isLevel(int k, int j) {
    return levelsOff(mixed(k, j), rows(k, j), 2, 0)
        && reachesSureRows(parts(p -> counts[p][k][j]))
        && !isLopsided(k, j)
        && !isLopsided(j, k);
  }

  /** Plain noise runs both ways alike, or one way. Unlike rates are the mark of a risk factor. */
  private boolean isLopsided(int k, int j) {
    double rows = Math.max(predicted[HALF][k], 1);
    double rowsBack = Math.max(predicted[HALF][j], 1);
    double rate = counts[HALF][k][j] / rows;
    double back = counts[HALF][j][k] / rowsBack;
    double variance = rate * (1 - rate) / rows + back * (1 - back) / rowsBack;
    return counts[HALF][j][k] >= FEWEST_BACK
        && rate - back > Math.max(LUCK * Math.sqrt(variance), back) + TIE;
  }

  /** A small class can be lost in a large one while few of the pair's rows are contradicted. */
  private boolean standsOut(int k, int j) {
    double[] rows = rows(k, j);
    double[] rates = rates(mixed(k, j), rows);
    double[][] all = counts[ALL];
    double smaller = Math.min(all[k][j] + all[j][j], all[j][k] + all[k][k]) / rows[ALL];
    return 2 * Math.max(rates[ALL] - rates[HALF], 0) < smaller - rates[HALF] - TIE;
  }

  /** The classes must be apart by a margin of so many standard errors. */
  private static boolean levelsOff(
      double[] contradictions, double[] rows, int classes, double margin) {
    double[] rates = rates(contradictions, rows);
    double floor = rates[HALF];
    double guessing = 1 - 1.0 / classes;
    double smoothed = (contradictions[HALF] + 0.5) / (rows[HALF] + 1);
    double error = Math.sqrt(smoothed * (1 - smoothed) / (rows[ALL] + 1));
    double slight = MOST_FALL * Math.min(floor, guessing - floor);
    return Math.max(rates[ALL] - floor, 0) + margin * error <= MOST_OVERLAP * (guessing - floor)
        && floor - rates[QUARTER] <= Math.max(LUCK * Math.sqrt(2) * error, slight)
        && floor <= 2 * FlipRates.HIGHEST_RATE * guessing;
  }

  /** The surer half holds half of the flips, so twice its count is about all of them. */
  private static boolean reachesSureRows(double[] contradictions) {
    return 2 * (contradictions[HALF] + 1) >= LEAST_NOISE * contradictions[ALL];
  }

  private static double[] rates(double[] contradictions, double[] rows) {
    return parts(part -> contradictions[part] / rows[part]);
  }

  private static double[] parts(IntToDoubleFunction ofPart) {
    return IntStream.rangeClosed(ALL, QUARTER).mapToDouble(ofPart).toArray();
  }
}
