package mdemref.audit;

import static mdemref.auto.Numbers.clip;

import java.util.Arrays;
import mdemref.auto.Numbers;

/**
 * The chance of each true class, given a row's values and its label. A learner that is trained on
 * wrong labels hedges. So its probabilities are first raised to a power and shifted by class, in
 * the way that best explains the labels under the rates of mislabelling.
 */
final class Posterior {
  private static final int STEPS = 20;

  /** The pull toward the power that the flips call for, and toward no shifts. */
  private static final double PRIOR = 5;

  private final double[][] logs;
  private final int[] y;
  private final double[][] flipRates;
  private final double[] shifts;

  /** Heavy noise says little of the power, but flips shrink probabilities by a known factor. */
  private final double usual;

  private double power;

  Posterior(double[][] probabilities, int[] y, double[][] flipRates) {
    logs = new double[y.length][];
    Arrays.setAll(logs, i -> Arrays.stream(probabilities[i]).map(Math::log).toArray());
    this.y = y;
    this.flipRates = flipRates;
    shifts = new double[flipRates.length];
    double guessing = 1.0 / flipRates.length;
    double right = Arrays.stream(y).mapToDouble(k -> flipRates[k][k]).average().orElse(1);
    usual = 0.8 / clip((right - guessing) / (1 - guessing), 0.2, 0.8);
    power = usual;
    for (int step = 0; step < STEPS; step++) {
      improve();
    }
  }

  double[] chances(int i) {
    return withLabel(withoutLabel(i), y[i]);
  }

  private void improve() {
    double slope = 0;
    double spread = 0;
    double[] slopes = new double[shifts.length];
    double[] spreads = new double[shifts.length];
    for (int i = 0; i < y.length; i++) {
      double[] before = withoutLabel(i);
      double[] after = withLabel(before, y[i]);
      double mean = Numbers.dot(before, logs[i]);
      for (int k = 0; k < shifts.length; k++) {
        slope += (after[k] - before[k]) * logs[i][k];
        spread += before[k] * (logs[i][k] - mean) * (logs[i][k] - mean);
        slopes[k] += after[k] - before[k];
        spreads[k] += before[k] * (1 - before[k]);
      }
    }
    double step = (slope - PRIOR * (power - usual)) / (spread + PRIOR);
    power = clip(power + clip(step, -0.5, 0.5), 0.1, 5);
    for (int k = 0; k < shifts.length; k++) {
      shifts[k] += 0.5 * clip((slopes[k] - PRIOR * shifts[k]) / (spreads[k] + PRIOR), -1, 1);
    }
  }

  private double[] withoutLabel(int i) {
    double[] chances = new double[shifts.length];
    Arrays.setAll(chances, k -> power * logs[i][k] + shifts[k]);
    Numbers.softmax(chances);
    return chances;
  }

  private double[] withLabel(double[] before, int label) {
    double[] chances = new double[before.length];
    Arrays.setAll(chances, k -> before[k] * flipRates[k][label]);
    double total = Numbers.sum(chances);
    Arrays.setAll(chances, k -> chances[k] / total);
    return chances;
  }
}
