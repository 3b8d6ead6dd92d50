package mdemref.auto;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The experts that a summary gives, and their weights. */
final class Blend {
  /** Of the large sample: those on which the weights are fitted. */
  private static final int JUDGED_ROWS = 4_000;

  /** How far past its range a number still counts, in mean gaps between training values. */
  private static final double REACH = 10;

  final List<Expert> experts = new ArrayList<>();
  final double[] weights;

  /** How many rows the summary had learned. */
  final long rows;

  final int sampledRows;
  final boolean hasTrees;

  /** By attribute, in the kernel or in the coarse forest. Only the proportions mean anything. */
  final double[] importance;

  private final Training judged;
  private final double[] priorShift;

  /** With enough rows in the large sample, forests take the kernel's place. */
  Blend(Summary summary) {
    rows = summary.rows;
    Marginals marginals = summary.marginals;
    Training large = summary.mayHaveTrees() ? new Training(marginals, summary.largeSample()) : null;
    hasTrees = large != null && large.rows.length > Summary.ROWS_FOR_TREES;
    judged =
        hasTrees
            ? new Training(large, Sampling.inTurns(large.y, JUDGED_ROWS))
            : new Training(marginals, summary.sample);
    sampledRows = (hasTrees ? large : judged).rows.length;
    experts.add(new NaiveBayes(judged));
    if (summary.comoments != null) {
      Standardised moments = new Standardised(judged, summary.comoments);
      experts.add(new Discriminant(judged, moments, false));
      experts.add(new Discriminant(judged, moments, true));
    }
    if (hasTrees) {
      Columns columns = new Columns(large);
      experts.add(new Forest("Fine forest", large, judged, columns, 96, 2));
      Forest coarse = new Forest("Coarse forest", large, judged, columns, 24, 50);
      experts.add(coarse);
      importance = coarse.importance();
    } else {
      Kernel kernel = new Kernel(judged);
      experts.add(kernel);
      importance = kernel.importance();
    }
    double[][][] votes = experts.stream().map(Expert::leftOutVotes).toArray(double[][][]::new);
    weights = new Weighing(votes, judged).likeliestWeights();
    priorShift = judged.logPrior();
    Arrays.setAll(priorShift, c -> Math.log(judged.totals[c]) - priorShift[c]);
  }

  /** By row and class. A class with no rows has 0. */
  double[][] probabilities(double[][] given) {
    double[][] batch = Arrays.stream(given).map(this::withinBounds).toArray(double[][]::new);
    double[][] scores = new double[batch.length][];
    Arrays.setAll(scores, i -> priorShift.clone());
    for (int e = 0; e < weights.length; e++) {
      if (weights[e] > 0) {
        double[][] votes = experts.get(e).votes(batch);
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
    double[] within = x.clone();
    for (int j : marginals.layout.numeric) {
      if (marginals.hasSeen(j)) {
        double reach = marginals.layout.attribute(j).isDate() ? 0 : marginals.span[j] * (REACH / rows);
        within[j] = Numbers.clip(x[j], marginals.low[j] - reach, marginals.high[j] + reach);
      }
    }
    return within;
  }
}
