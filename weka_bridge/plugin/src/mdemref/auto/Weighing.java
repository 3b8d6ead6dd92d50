package mdemref.auto;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Finds the experts' weights, none negative, under which their left-out votes best predict the
 * judged rows. The loss is convex, and Newton's method needs few steps.
 */
final class Weighing {
  /** On the squared distance from equal weights. It decides while rows are few. */
  private static final double PENALTY = 5;

  private static final int MOST_STEPS = 50;
  private static final int MOST_HALVINGS = 30;
  private static final double LEAST_GAIN = 1e-3;

  final double[] weights;

  private final double[][][] votes;
  private final Training judged;
  private final int[] usable;
  private final int experts;

  /** The votes are by expert, row and class. */
  Weighing(double[][][] votes, Training judged) {
    this.votes = votes;
    this.judged = judged;
    experts = votes.length;
    // A lone row cannot be left out.
    usable =
        IntStream.range(0, judged.y.length)
            .filter(i -> judged.totals[judged.y[i]] > 2 * judged.leftOutWeight(i))
            .toArray();
    weights = likeliestWeights();
  }

  /** By judged row and class, under the weights. */
  double[][] scores() {
    double[][] scores = new double[judged.y.length][judged.classes.length];
    for (int i = 0; i < scores.length; i++) {
      for (int e = 0; e < experts; e++) {
        for (int c = 0; c < scores[i].length; c++) {
          scores[i][c] += weights[e] * votes[e][i][c];
        }
      }
    }
    return scores;
  }

  /** Under the weights, without the penalty. */
  double loss() {
    Point point = new Point(weights);
    return IntStream.of(usable).mapToDouble(i -> judged.weights[i] * point.lossOn(i)).sum();
  }

  private double[] likeliestWeights() {
    double[] equal = new double[experts];
    Arrays.fill(equal, 1.0 / experts);
    Point best = new Point(equal);
    for (int steps = 0; steps < MOST_STEPS; steps++) {
      Point better = improved(best);
      if (better == null) {
        break;
      }
      best = better;
    }
    return best.weights;
  }

  /** One step of Newton's method, or null if that gains nothing. */
  private Point improved(Point from) {
    double[] gradient = new double[experts];
    double[][] curvature = new double[experts][experts];
    for (int i : usable) {
      addSlopes(i, from.chances[i], gradient, curvature);
    }
    for (int e = 0; e < experts; e++) {
      gradient[e] += PENALTY * (from.weights[e] - 1.0 / experts);
      curvature[e][e] += PENALTY;
      if (from.weights[e] == 0 && gradient[e] >= 0) {
        // It stays at 0, and has no say in the others' step.
        gradient[e] = 0;
        for (int other = 0; other < experts; other++) {
          curvature[Math.min(e, other)][Math.max(e, other)] = other == e ? 1 : 0;
        }
      }
    }
    double[] step = new Whitener(curvature).solve(gradient);
    if (!(Numbers.dot(step, gradient) >= LEAST_GAIN)) {
      return null;
    }
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
      double[] weights = new double[experts];
      for (int e = 0; e < experts; e++) {
        weights[e] = Math.max(from.weights[e] - Math.scalb(step[e], -halvings), 0);
      }
      Point trial = new Point(weights);
      if (trial.loss < from.loss) {
        return trial;
      }
    }
    return null;
  }

  /** Adds one row's part of the gradient, and of the upper triangle of the curvature. */
  private void addSlopes(int i, double[] chances, double[] gradient, double[][] curvature) {
    double[] expected = new double[experts];
    for (int e = 0; e < experts; e++) {
      double[] own = votes[e][i];
      expected[e] = Numbers.dot(own, chances);
      gradient[e] += judged.weights[i] * (expected[e] - own[judged.y[i]]);
      for (int earlier = 0; earlier <= e; earlier++) {
        double[] other = votes[earlier][i];
        double sum = 0;
        for (int c = 0; c < chances.length; c++) {
          sum += chances[c] * (own[c] - expected[e]) * (other[c] - expected[earlier]);
        }
        curvature[earlier][e] += judged.weights[i] * sum;
      }
    }
  }

  /** Some weights, with the loss and each row's probabilities under them. */
  private final class Point {
    final double[] weights;
    final double[][] chances = new double[judged.y.length][];
    double loss;

    Point(double[] weights) {
      this.weights = weights;
      for (double weight : weights) {
        loss += PENALTY / 2 * Numbers.square(weight - 1.0 / experts);
      }
      for (int i : usable) {
        loss += judged.weights[i] * lossOn(i);
      }
    }

    private double lossOn(int i) {
      double[] scores = new double[judged.classes.length];
      for (int e = 0; e < experts; e++) {
        double[] own = votes[e][i];
        double right = own[judged.y[i]];
        for (int c = 0; c < scores.length; c++) {
          scores[c] += weights[e] * (own[c] - right);
        }
      }
      chances[i] = scores;
      return Numbers.softmax(scores);
    }
  }
}
