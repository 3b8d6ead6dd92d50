package mdemref.audit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import mdemref.auto.Numbers;
import weka.classifiers.Classifier;
import weka.core.Attribute;
import weka.core.Capabilities.Capability;
import weka.core.Instances;
import weka.core.Utils;

/**
 * What the label audit makes of some rows, in their order. "The method", in the project's
 * docs/spec/audit.md, states every step.
 */
public final class Findings {
  /** Below a half, as a missed wrong label costs more than a second look at a row. */
  public static final double THRESHOLD = 0.4;

  private static final long MOST_CELLS = 50_000_000;

  /** The chance that each label is wrong. It is missing for a row without one. */
  public final double[] chanceWrong;

  /** The code of each row's likeliest class other than its label, or missing if there is none. */
  public final double[] suggested;

  /** Whether a wrong label can be told from overlap, between each row's two classes. */
  public final boolean[] separable;

  /** Whether the learner finds no class more often than guessing would. */
  public boolean guessing;

  /** The classes that the learner finds no more often than guessing would. */
  public final List<String> unrecognised = new ArrayList<>();

  public Findings(Instances data, Classifier learner) throws Exception {
    chanceWrong =
        data.stream().mapToDouble(row -> row.classIsMissing() ? Utils.missingValue() : 0).toArray();
    suggested = new double[chanceWrong.length];
    Arrays.fill(suggested, Utils.missingValue());
    separable = new boolean[chanceWrong.length];
    boolean takesDates = learner.getCapabilities().handles(Capability.DATE_ATTRIBUTES);
    SortedRows sorted = new SortedRows(data, takesDates);
    int[] present = IntStream.of(sorted.y).distinct().sorted().toArray();
    if (present.length > 1) {
      checkSize(sorted.y.length, data.numClasses());
      judge(sorted, present, learner, data.classAttribute());
    }
  }

  public boolean isFlagged(int row, double threshold) {
    return chanceWrong[row] > threshold + Numbers.TIE;
  }

  /** The estimated share of the labels that are wrong. */
  public double noiseRate() {
    return Arrays.stream(chanceWrong).filter(chance -> !Double.isNaN(chance)).average().orElse(0);
  }

  private void judge(SortedRows sorted, int[] present, Classifier learner, Attribute target)
      throws Exception {
    int[] oldCodes = SortedRows.codesIn(target, sorted.rows.classAttribute());
    int[] y = IntStream.of(sorted.y).map(code -> Arrays.binarySearch(present, code)).toArray();
    double[][] probabilities = OutOfFold.probabilities(sorted, learner, present);
    Contradictions counts = new Contradictions(probabilities, y, present.length);
    FlipRates rates = new FlipRates(probabilities, y, counts);
    Posterior posterior = new Posterior(probabilities, y, rates.matrix);
    Overlap overlap = new Overlap(probabilities, counts.predictions, y, present.length);
    for (int i = 0; i < y.length; i++) {
      double[] others = posterior.chances(i);
      others[y[i]] = 0;
      // The rows of a rare class are ranked, but not flagged.
      double chance = Numbers.sum(others) * (rates.isRare(y[i]) ? THRESHOLD : 1);
      chanceWrong[sorted.places[i]] = Math.min(chance, 1);
      int likeliest = Numbers.likeliest(others);
      suggested[sorted.places[i]] = oldCodes[present[likeliest]];
      separable[sorted.places[i]] = overlap.isSeparable(likeliest, y[i]);
    }
    for (int k = 0; k < present.length; k++) {
      if (!counts.isRecognised(k)) {
        unrecognised.add(target.value(oldCodes[present[k]]));
      }
    }
    guessing = unrecognised.size() == present.length;
  }

  private static void checkSize(long rows, long classes) {
    if (Math.max(rows, classes) * classes > MOST_CELLS) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "%,d rows of %,d classes are too many to audit: rows times classes may be %,d."
                  + " Check which attribute is the class, or audit the data in parts.",
              rows, classes, MOST_CELLS));
    }
  }
}
