package mdemref.auto;

import java.util.Arrays;

/** A decision tree, as arrays by node. The root is node 0. */
final class Tree {
  static final int LEAF = -1;

  /** A row goes right if it has the label `value` in this column, or a number above `value`. */
  final int[] column;

  final double[] value;

  /** The right child is the next node. */
  final int[] left;

  /** Where a value goes that was never missing in training. */
  final boolean[] rightIfMissing;

  /** A leaf's classes and their shares run from its own first entry to the next node's. */
  final int[] firstEntry;

  final int[] classes;
  final double[] shares;

  /** With room for any tree of so many rows. */
  Tree(int rows) {
    column = new int[2 * rows + 1];
    value = new double[column.length];
    left = new int[column.length];
    rightIfMissing = new boolean[column.length];
    firstEntry = new int[column.length + 1];
    classes = new int[rows];
    shares = new double[rows];
  }

  /** The first nodes of another. */
  Tree(Tree grown, int nodes) {
    column = Arrays.copyOf(grown.column, nodes);
    value = Arrays.copyOf(grown.value, nodes);
    left = Arrays.copyOf(grown.left, nodes);
    rightIfMissing = Arrays.copyOf(grown.rightIfMissing, nodes);
    firstEntry = Arrays.copyOf(grown.firstEntry, nodes + 1);
    classes = Arrays.copyOf(grown.classes, firstEntry[nodes]);
    shares = Arrays.copyOf(grown.shares, firstEntry[nodes]);
  }

  /** Adds the share of each class in the leaf that a row of columns reaches. */
  void addShares(double[] row, boolean[] nominal, double[] sums) {
    int node = 0;
    while (column[node] != LEAF) {
      double x = row[column[node]];
      if (Double.isNaN(x)) {
        node = left[node] + (rightIfMissing[node] ? 1 : 0);
      } else {
        node = left[node] + side(x, nominal[column[node]], value[node]);
      }
    }
    for (int entry = firstEntry[node]; entry < firstEntry[node + 1]; entry++) {
      sums[classes[entry]] += shares[entry];
    }
  }

  /**
   * 1 for right and 0 for left. It is read from a sign, because a branch that goes either way at
   * random is slow. No value is a negative zero, and label codes are whole numbers.
   */
  static int side(double x, boolean isLabel, double cut) {
    double belowZeroIfRight = isLabel ? Math.abs(cut - x) - 0.5 : cut - x;
    return (int) (Double.doubleToRawLongBits(belowZeroIfRight) >>> 63);
  }
}
