package mdemref.auto;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** All that is kept of the training rows: their moments, and two samples of bounded size. */
final class Summary implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int SAMPLE_SIZE = 400;
  private static final int MOST_ROWS = 100_000;
  private static final int MOST_VALUES = 3_000_000;
  private static final int MOST_UNDRAWN = 8_000;

  /** Trees are grown on more distinct rows than this. */
  private static final int ROWS_FOR_TREES = 2_000;

  /** Only trees read the calendar, so a table with dates gets them sooner. */
  private static final int DATED_ROWS_FOR_TREES = 100;

  final Layout layout;
  final int sampleSize;

  /** Infinite if nothing is forgotten. */
  final double halfLife;

  long rows;
  Marginals marginals;

  /** Null on very wide data. */
  CoMoments comoments;

  /** The kernel's sample. */
  List<Row> sample = new ArrayList<>();

  /** The trees' sample, and then rows that have yet to compete for it. Null for no trees. */
  private List<Row> large;

  private int undrawn;

  /** A sample size or half-life of 0 is none. With neither, there is a sample for trees too. */
  Summary(Layout layout, int sampleSize, double halfLife) {
    this.layout = layout;
    this.sampleSize = sampleSize == 0 ? SAMPLE_SIZE : sampleSize;
    this.halfLife = halfLife == 0 ? Double.POSITIVE_INFINITY : halfLife;
    if (sampleSize == 0 && halfLife == 0 && largeSize() > ROWS_FOR_TREES) {
      large = new ArrayList<>();
    }
  }

  /** Takes in a block of rows, each with a positive weight. */
  void learn(List<Row> block) {
    List<Row> later = new ArrayList<>();
    for (Row row : block) {
      later.add(row.weighing(row.weight * fading(block.size() - 1 - later.size())));
    }
    double fading = fading(later.size());
    learnMoments(later, fading);
    List<Row> candidates = new ArrayList<>();
    for (Row row : sample) {
      candidates.add(row.weighing(row.weight * fading));
    }
    candidates.addAll(later);
    sample = Sampling.draw(candidates, sampleSize);
    if (large != null) {
      large.addAll(later);
      undrawn += later.size();
      if (undrawn >= MOST_UNDRAWN) {
        large = largeSample();
        undrawn = 0;
      }
    }
    rows += later.size();
  }

  /** The rows to grow trees on, or null if there are to be none. */
  Training forTrees() {
    int fewest = layout.hasDates() ? DATED_ROWS_FOR_TREES : ROWS_FOR_TREES;
    if (large == null || rows <= fewest) {
      return null;
    }
    Training training = new Training(marginals, largeSample(), true);
    return training.rows.length > fewest ? training : null;
  }

  private List<Row> largeSample() {
    return undrawn == 0 ? large : Sampling.draw(large, largeSize());
  }

  private void learnMoments(List<Row> later, double fading) {
    Marginals added = new Marginals(layout, later);
    marginals = rows == 0 ? added : new Marginals(marginals, fading, added);
    if (Features.tooMany(marginals)) {
      comoments = null;
    } else if (rows == 0) {
      comoments = new CoMoments(added, later);
    } else if (comoments != null) {
      comoments = new CoMoments(comoments, new CoMoments(added, later), marginals);
    }
  }

  private int largeSize() {
    return Math.min(MOST_ROWS, MOST_VALUES / Math.max(layout.width, 1));
  }

  private double fading(int laterRows) {
    return Double.isInfinite(halfLife) ? 1 : Math.pow(2, -laterRows / halfLife);
  }
}
