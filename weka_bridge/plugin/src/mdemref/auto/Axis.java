package mdemref.auto;

import java.util.Arrays;

/**
 * One attribute's part in the kernel's distance. Two labels are equal or not. Two numbers differ by
 * their ranks in the sample, which tames a skewed attribute, plus their share of its range.
 */
final class Axis {
  /** In which a numeric attribute's information is measured. */
  private static final int BINS = 8;

  final int attribute;

  private final boolean nominal;
  private final double[] values;
  private final double[] seen;

  /** Of each of the sample's values: see {@link #twiceRank}. */
  private final int[] ranks;

  private int length;
  private int[] coordinates;

  Axis(Training training, int attribute) {
    this.attribute = attribute;
    nominal = training.marginals.layout.isNominal(attribute);
    values = training.column(attribute);
    seen = Numbers.sortedKnown(values);
    ranks = new int[values.length];
    if (varies()) {
      Arrays.setAll(ranks, i -> twiceRank(values[i]));
    }
  }

  boolean varies() {
    return seen.length > 0
        && (seen[0] < seen[seen.length - 1] || nominal && seen.length < values.length);
  }

  /**
   * The root of the mutual information with the class, less what chance alone would show. It is
   * never 0, as an attribute may tell nothing alone and much together with another.
   */
  double relevance(Training training) {
    int classes = training.classes.length;
    double total = Numbers.sum(training.weights);
    double[][] table = new double[nominal ? 2 * seen.length + 2 : BINS + 1][];
    double[] byBin = new double[table.length];
    double[] byClass = new double[classes];
    for (int i = 0; i < values.length; i++) {
      int bin = bin(i);
      if (table[bin] == null) {
        table[bin] = new double[classes];
      }
      double share = training.weights[i] / total;
      table[bin][training.y[i]] += share;
      byBin[bin] += share;
      byClass[training.y[i]] += share;
    }
    double information = entropy(byBin) + entropy(byClass);
    int inUse = 0;
    for (double[] shares : table) {
      if (shares != null) {
        information -= entropy(shares);
        inUse++;
      }
    }
    double chance = (inUse - 1.0) * (classes - 1) / (2 * total);
    return Math.sqrt(Math.max(information - chance, 0) + 2 / Math.min(total, values.length));
  }

  /** Sets the distance between two labels, which is half of that between the extreme numbers. */
  void setLength(int newLength) {
    length = newLength;
    coordinates = new int[values.length];
    Arrays.setAll(coordinates, i -> coordinate(values[i], ranks[i]));
  }

  /** Adds the distances from a value to each row of the sample. */
  void addDistances(double value, int[] distances) {
    add(coordinate(value, twiceRank(value)), distances, 0);
  }

  /** Adds the distances from a row of the sample to each of its rows from `first` on. */
  void addDistancesWithin(int row, int[] distances, int first) {
    add(coordinates[row], distances, first);
  }

  private void add(int coordinate, int[] distances, int first) {
    int[] others = coordinates;
    int most = nominal ? length : 2 * length;
    for (int i = first; i < others.length; i++) {
      distances[i] += Math.min(Math.abs(others[i] - coordinate), most);
    }
  }

  private int bin(int i) {
    if (nominal) {
      return ranks[i];
    }
    return Double.isNaN(values[i]) ? 0 : (int) (ranks[i] / (2.0 * seen.length) * BINS) + 1;
  }

  private int coordinate(double value, int twiceRank) {
    if (nominal) {
      return twiceRank * length;
    }
    double share = (filled(value) - seen[0]) / (seen[seen.length - 1] - seen[0]);
    return (int) Math.rint((twiceRank / (2.0 * seen.length) + share) * length);
  }

  /**
   * The sample's values below this one, plus those not above it. That also gives each of its labels
   * a number that no other label has. A missing label comes after all of them.
   */
  private int twiceRank(double value) {
    if (nominal && Double.isNaN(value)) {
      return 2 * seen.length + 1;
    }
    double known = nominal ? value : filled(value);
    return countBelow(known) + countBelow(Math.nextUp(known));
  }

  /** Within the sample's range. A missing number stands at the median. */
  private double filled(double value) {
    return Double.isNaN(value)
        ? seen[seen.length / 2]
        : Numbers.clip(value, seen[0], seen[seen.length - 1]);
  }

  private int countBelow(double value) {
    int low = 0;
    for (int size = seen.length; size > 1; size -= size / 2) {
      low += seen[low + size / 2 - 1] < value ? size / 2 : 0;
    }
    return seen[low] < value ? low + 1 : low;
  }

  private static double entropy(double[] shares) {
    double entropy = 0;
    for (double share : shares) {
      entropy -= share > 0 ? share * Math.log(share) : 0;
    }
    return entropy;
  }
}
