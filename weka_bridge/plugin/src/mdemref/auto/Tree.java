package mdemref.auto;

import java.util.Arrays;

/** A decision tree on bins, as arrays by node. The root is node 0. */
final class Tree {
  static final int LEAF = -1;

  /** A row goes right if its bin in this column is from `low` to `high`. */
  final int[] column;

  final int[] low;
  final int[] high;

  /** The right child is the next node. A forest's leaf has its class here. */
  final int[] left;

  /** With room for so many nodes, which are all leaves. */
  Tree(int nodes) {
    column = new int[nodes];
    Arrays.fill(column, LEAF);
    low = new int[nodes];
    high = new int[nodes];
    left = new int[nodes];
  }

  /** The first nodes of another. */
  Tree(Tree grown, int nodes) {
    column = Arrays.copyOf(grown.column, nodes);
    low = Arrays.copyOf(grown.low, nodes);
    high = Arrays.copyOf(grown.high, nodes);
    left = Arrays.copyOf(grown.left, nodes);
  }

  /** The leaf that a row reaches. Bins are by column and row. */
  int leaf(byte[][] bins, int row) {
    int node = 0;
    while (column[node] != LEAF) {
      node = child(node, bins, row);
    }
    return node;
  }

  int child(int node, byte[][] bins, int row) {
    return left[node] + 1 - goesLeft(bins[column[node]][row] & 255, low[node], high[node]);
  }

  /** 1 for a bin outside the range that goes right, and otherwise 0, without a slow branch. */
  static int goesLeft(int bin, int first, int last) {
    return ((bin - first) | (last - bin)) >>> 31;
  }
}
