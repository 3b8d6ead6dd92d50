package mdemref.auto;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The experts that a summary gives, and their weights. */
final class Blend {
  private static final int TRIAL_TREES = 24;
  private static final int FOREST_TREES = 96;

  /** The forest goes unless the trial trees remove a share of the loss that pays for their size. */
  private static final double FOREST_GAIN = 0.004;

  private static final double GAIN_PER_NODE = 1e-6;

  /** Beside trees, a lighter expert is not worth its time. */
  private static final double LEAST_WEIGHT = 0.03;

  /** Rows × classes. With more, there is no booster. */
  private static final long MOST_SCORES = 4_000_000;

  /** How far past its range a number still counts, in mean gaps between training values. */
  private static final double REACH = 10;

  final List<Expert> experts = new ArrayList<>();
  final double[] weights;

  /** How many rows the summary had learned. */
  final long rows;

  final int sampledRows;
  final boolean hasTrees;

  final Training judged;

  private final double[] priorShift;

  /** With enough rows in the large sample, trees take the kernel's place. */
  Blend(Summary summary) {
    rows = summary.rows;
    Training whole = summary.forTrees();
    hasTrees = whole != null;
    LargeSample large = hasTrees ? new LargeSample(whole) : null;
    judged = hasTrees ? large.judged : new Training(summary.marginals, summary.sample, false);
    sampledRows = (hasTrees ? whole : judged).rows.length;
    experts.add(new NaiveBayes(judged));
    if (summary.comoments != null) {
      Standardised moments = new Standardised(judged, summary.comoments);
      experts.add(new Discriminant(judged, moments, false));
      experts.add(new Discriminant(judged, moments, true));
    }
    Map<Expert, double[][]> votes = new HashMap<>();
    if (hasTrees) {
      addTrees(large, votes);
    } else {
      experts.add(new Kernel(judged));
    }
    weights = weighed(votes).weights;
    priorShift = judged.logPrior();
    Arrays.setAll(priorShift, c -> Math.log(judged.totals[c]) - priorShift[c]);
  }

  /** Grows the booster and the forest as far as they pay, and drops the lightest experts. */
  private void addTrees(LargeSample large, Map<Expert, double[][]> votes) {
    Forest trial = new Forest(large, TRIAL_TREES, null);
    if ((long) sampledRows * judged.classes.length <= MOST_SCORES) {
      Booster booster = Booster.grown(large, weighed(votes, trial).scores());
      if (booster != null) {
        experts.add(booster);
      }
    }
    double price = Math.max(FOREST_GAIN, GAIN_PER_NODE * trial.nodes() / TRIAL_TREES);
    if (weighed(votes, trial).loss() < (1 - price) * weighed(votes).loss()) {
      experts.add(new Forest(large, FOREST_TREES, trial));
    }
    double[] found = weighed(votes).weights;
    for (int e = found.length - 1; e >= 0; e--) {
      if (found[e] < Math.min(LEAST_WEIGHT, Numbers.max(found))) {
        experts.remove(e);
      }
    }
  }

  /** Of the experts so far, and these. `votes` remembers their left-out votes. */
  private Weighing weighed(Map<Expert, double[][]> votes, Expert... more) {
    return new Weighing(
        Stream.concat(experts.stream(), Stream.of(more))
            .map(expert -> votes.computeIfAbsent(expert, Expert::leftOutVotes))
            .toArray(double[][][]::new),
        judged);
  }

  /** By row and class. A class with no rows has 0. */
  double[][] probabilities(double[][] given) {
    double[][] batch = Arrays.stream(given).map(this::withinBounds).toArray(double[][]::new);
    double[][] scores = new double[batch.length][];
    Arrays.setAll(scores, i -> priorShift.clone());
    for (int e = 0; e < weights.length; e++) {
      if (weights[e] > 0) {
        double[][] votes = experts.get(e).votes(experts.get(e).hasTrees() ? given : batch);
        for (int i = 0; i < batch.length; i++) {
          for (int c = 0; c < priorShift.length; c++) {
            scores[i][c] += weights[e] * votes[i][c];
          }
        }
      }
    }
    double[][] probabilities = new double[batch.length][judged.marginals.layout.classes];
    for (int i = 0; i < batch.length; i++) {
      Numbers.softmax(scores[i]);
      // Weka takes the first of the highest, so a tie must not be settled by rounding.
      scores[i][Numbers.likeliest(scores[i])] = Numbers.max(scores[i]);
      for (int c = 0; c < priorShift.length; c++) {
        probabilities[i][judged.classes[c]] = scores[i][c];
      }
    }
    return probabilities;
  }

  /**
   * A date or a counter leaves its training range for good, and the densities' tails would then
   * decide every row. Few rows show a range only roughly, so a number may go a little past it.
   */
  private double[] withinBounds(double[] x) {
    Marginals marginals = judged.marginals;
    double count = Math.max(rows, Numbers.sum(marginals.weight));
    double[] within = x.clone();
    for (int j : marginals.layout.numeric) {
      if (marginals.hasSeen(j)) {
        boolean isDate = marginals.layout.attribute(j).isDate();
        double reach = isDate ? 0 : marginals.span[j] * (REACH / count);
        within[j] = Numbers.clip(x[j], marginals.low[j] - reach, marginals.high[j] + reach);
      }
    }
    return within;
  }
}
