package mdemref.auto;

import static mdemref.auto.Boosting.SCORE;
import static mdemref.auto.LargeSample.GROUPS;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Gradient-boosted trees (Friedman, 2001). One booster leaves out each group of the judged rows.
 * Those rows say when to stop, and the boosters are then averaged.
 */
final class Booster implements Expert {
  private static final int MOST_ROUNDS = 120;

  /** It stops after so many rounds in which the log loss has not fallen by PROGRESS. */
  private static final int PATIENCE = 10;

  private static final double PROGRESS = 3e-4;

  /** It gives up if its loss after these rounds is TRIAL_LOSS times that of the other experts. */
  private static final int TRIAL_ROUNDS = 12;

  private static final double TRIAL_LOSS = 1.5;

  private final LargeSample sample;
  private final Boosting[] boosters = new Boosting[GROUPS];
  private final double[] start;
  private final double[] importance;
  private int rounds = 1;

  private Booster(LargeSample sample) {
    this.sample = sample;
    int[] scores =
        Arrays.stream(sample.whole.logPrior()).mapToInt(p -> (int) Math.rint(SCORE * p)).toArray();
    double[] thinning = sample.whole.thinning();
    start = new double[scores.length];
    Arrays.setAll(start, c -> (double) scores[c] / SCORE + Math.log(thinning[c]));
    importance = new double[sample.places.length];
    Arrays.setAll(importance, i -> sample.judged.weights[i] / thinning[sample.judged.y[i]]);
    Arrays.setAll(boosters, group -> new Boosting(sample, group, scores));
  }

  /** Null if it falls far behind the `rivals`: the other experts' scores on the judged rows. */
  static Booster grown(LargeSample sample, double[][] rivals) {
    Booster booster = new Booster(sample);
    return booster.grow(rivals) ? booster : null;
  }

  private boolean grow(double[][] rivals) {
    double[] thinning = sample.whole.thinning();
    double[] chances = new double[rivals.length];
    double[] scores = new double[thinning.length];
    for (int i = 0; i < chances.length; i++) {
      double[] own = rivals[i];
      Arrays.setAll(scores, c -> own[c] - Math.log(thinning[c]));
      Numbers.softmax(scores);
      chances[i] = scores[sample.judged.y[i]];
    }
    double toBeat = Math.max(lossOf(chances), 0);
    double best = Double.POSITIVE_INFINITY;
    for (int number = 1; number <= MOST_ROUNDS && number - rounds <= PATIENCE; number++) {
      for (Boosting booster : boosters) {
        booster.addTree(chances);
      }
      double loss = lossOf(chances);
      if (loss < best - PROGRESS) {
        best = loss;
        rounds = number;
      }
      if (number == TRIAL_ROUNDS && best > TRIAL_LOSS * toBeat) {
        return false;
      }
    }
    return true;
  }

  private double lossOf(double[] chances) {
    double loss = 0;
    for (int i = 0; i < chances.length; i++) {
      loss -= importance[i] * Math.log(chances[i] + PROBABILITY_FLOOR);
    }
    return loss / Numbers.sum(importance);
  }

  @Override
  public String name() {
    return "Booster of " + rounds * GROUPS + " small trees";
  }

  @Override
  public boolean hasTrees() {
    return true;
  }

  @Override
  public double[][] votes(double[][] rows) {
    byte[][] bins = sample.columns.of(rows);
    long[][] sums = new long[rows.length][start.length];
    for (Boosting booster : boosters) {
      booster.addLeaves(rounds, bins, 0, sums);
    }
    return Arrays.stream(sums).map(each -> asVotes(each, GROUPS)).toArray(double[][]::new);
  }

  @Override
  public double[][] leftOutVotes() {
    double[][] votes = new double[sample.places.length][];
    for (Boosting booster : boosters) {
      long[][] sums = new long[booster.leftOut.length][start.length];
      booster.addLeaves(rounds, booster.bins, booster.learned, sums);
      for (int i = 0; i < sums.length; i++) {
        votes[booster.leftOut[i]] = asVotes(sums[i], 1);
      }
    }
    return votes;
  }

  private double[] asVotes(long[] sums, double among) {
    return IntStream.range(0, sums.length)
        .mapToDouble(c -> start[c] + sums[c] / (SCORE * among))
        .toArray();
  }
}
