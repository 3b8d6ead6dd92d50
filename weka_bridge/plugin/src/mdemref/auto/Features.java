package mdemref.auto;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * What the discriminants see of a row: each number, a 0/1 flag for each number that was ever
 * missing, and a 0/1 flag for each label seen. A missing number stands at the overall mean.
 */
final class Features implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int MOST_LABELS = 64;
  private static final int MOST_FEATURES = 512;
  private static final long MOST_CELLS = 4_000_000;

  static final int VALUE = -2;
  static final int MISSING = -1;
  static final int ABSENT = -1;

  final Marginals marginals;
  final int size;
  final int[] attribute;

  /** VALUE, MISSING or the code of a label. */
  final int[] level;

  Features(Marginals marginals) {
    this.marginals = marginals;
    List<int[]> all = new ArrayList<>();
    for (int j : marginals.layout.numeric) {
      all.add(new int[] {j, VALUE});
    }
    for (int j : marginals.layout.numeric) {
      if (marginals.everMissing[j]) {
        all.add(new int[] {j, MISSING});
      }
    }
    for (int j : marginals.layout.nominal) {
      int[] labels = marginals.seenLabels(j);
      for (int i = 0; i < labels.length && labels.length <= MOST_LABELS; i++) {
        all.add(new int[] {j, labels[i]});
      }
    }
    size = all.size();
    attribute = all.stream().mapToInt(feature -> feature[0]).toArray();
    level = all.stream().mapToInt(feature -> feature[1]).toArray();
  }

  /** Whether to do without them. It stays true, so the order of the rows cannot matter. */
  static boolean tooMany(Marginals marginals) {
    long width = 0;
    for (int j : marginals.layout.numeric) {
      width += marginals.everMissing[j] ? 2 : 1;
    }
    for (int j : marginals.layout.nominal) {
      width += Math.min(marginals.seenLabels(j).length, MOST_LABELS);
    }
    return width > MOST_FEATURES || marginals.layout.classes * width * width > MOST_CELLS;
  }

  double value(int feature, double[] x) {
    double value = x[attribute[feature]];
    if (Double.isNaN(value)) {
      return level[feature] == MISSING ? 1 : 0;
    }
    if (level[feature] == VALUE) {
      return marginals.scaled(attribute[feature], value);
    }
    return level[feature] != MISSING && value == level[feature] ? 1 : 0;
  }

  /** The place of a feature, or ABSENT. */
  int find(int ofAttribute, int atLevel) {
    for (int f = 0; f < size; f++) {
      if (attribute[f] == ofAttribute && level[f] == atLevel) {
        return f;
      }
    }
    return ABSENT;
  }
}
