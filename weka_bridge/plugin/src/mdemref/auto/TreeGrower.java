package mdemref.auto;

import java.util.Arrays;

/**
 * Grows extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), one after another. A node
 * tries one random split on each of a few columns, and keeps the one with the least Gini impurity.
 * Nodes are numbered level by level, left before right.
 */
final class TreeGrower {
  /** Bounds the time on values that split off one row at a time. */
  private static final int DEEPEST = 64;

  private final byte[][] bins;
  private final boolean[] nominal;
  private final int[] y;
  private final long[] weights;
  private final int tries;

  // The tree in the making. A node's rows run from its start to its end, in order of class.
  private final Tree tree;
  private final int[] start;
  private final int[] end;
  private final int[] depth;
  private int[] rows;
  private int[] order;
  private int nodes;

  /** By node, a bit for each of the first columns that is known not to vary in it. */
  private final long[] constants;

  // The node at hand: where each class's rows end, and their bins in the column being tried.
  private final int[] runEnds;
  private int runs;
  private final int[] values;
  private final int[] spare;

  /** The purity of its best split so far. */
  private double best;

  /** The bins are by column and row. */
  TreeGrower(Training training, byte[][] bins, boolean[] nominal) {
    this.bins = bins;
    this.nominal = nominal;
    y = training.y;
    double scale = 1024 / (Numbers.sum(training.weights) / y.length);
    weights = Arrays.stream(training.weights).mapToLong(w -> (long) (w * scale + 1.4999)).toArray();
    tries = Math.min((bins.length + 1) / 2, (int) Math.sqrt(4 * bins.length));
    tree = new Tree(2 * y.length + 1);
    start = new int[tree.column.length];
    end = new int[start.length];
    depth = new int[start.length];
    constants = new long[start.length];
    runEnds = new int[training.classes.length];
    values = new int[y.length];
    spare = new int[y.length];
  }

  /** The tree of these rows, which it reorders. The key sets all of its random choices. */
  Tree grow(int[] chosen, long key) {
    rows = chosen;
    order = Hashes.shuffled(Hashes.draw(key, -1), 0, bins.length);
    end[0] = rows.length;
    constants[0] = 0;
    nodes = 1;
    for (int node = 0; node < nodes; node++) {
      tree.column[node] = Tree.LEAF;
      findRuns(start[node], end[node]);
      if (runs > 1 && depth[node] < DEEPEST) {
        chooseSplit(node, Hashes.draw(key, node));
      }
      long drawn = Hashes.draw(Hashes.draw(key, -3), node);
      if (tree.column[node] == Tree.LEAF) {
        fillLeaf(node, drawn);
      } else {
        split(node, drawn);
      }
    }
    return new Tree(tree, nodes);
  }

  private void findRuns(int from, int to) {
    runs = 0;
    if (from == to) {
      return;
    }
    int last = y[rows[to - 1]];
    for (int i = from, label = y[rows[from]]; label != last; ) {
      int next = y[rows[++i]];
      runEnds[runs] = i;
      runs += (label - next) >>> 31;
      label = next;
    }
    runEnds[runs++] = to;
  }

  private void chooseSplit(int node, long key) {
    int place = (int) (key % Math.max(order.length, 1));
    best = 0;
    for (int turn = 0, tried = 0; turn < order.length && tried < tries; turn++) {
      int column = order[place];
      place = place + 1 == order.length ? 0 : place + 1;
      if ((constants[node] & bit(column)) == 0 && trySplit(node, column, Hashes.draw(key, turn))) {
        tried++;
      }
    }
  }

  /** Cuts at a random label or bin, and keeps the best cut. False if a side is empty. */
  private boolean trySplit(int node, int column, long drawn) {
    byte[] source = bins[column];
    int from = start[node];
    int to = end[node];
    int low = Integer.MAX_VALUE;
    int high = 0;
    for (int i = from; i < to; i++) {
      int bin = source[rows[i]] & 255;
      values[i] = bin;
      low = Math.min(low, bin);
      high = Math.max(high, bin);
    }
    if (low == high) {
      constants[node] |= bit(column);
      return false;
    }
    int first = low + (int) ((high - low) * drawn >> 32) + 1;
    int last = Columns.GAP;
    if (nominal[column]) {
      first = values[from + (int) (drawn % (to - from))];
      last = first;
    }
    double purity = purity(from, first, last);
    if (purity > best) {
      best = purity;
      tree.column[node] = column;
      tree.low[node] = first;
      tree.high[node] = last;
    }
    return purity > 0;
  }

  private static long bit(int column) {
    return column < Long.SIZE ? 1L << column : 0;
  }

  /** Each side's squared class counts over its size, or 0 if a side is empty. */
  private double purity(int from, int first, int last) {
    long rightSquares = 0;
    long leftSquares = 0;
    int rights = 0;
    int begin = from;
    for (int run = 0; run < runs; run++) {
      int left = 0;
      for (int i = begin, to = runEnds[run]; i < to; i++) {
        left += Tree.goesLeft(values[i], first, last);
      }
      int right = runEnds[run] - begin - left;
      rights += right;
      rightSquares += right * right;
      leftSquares += left * left;
      begin = runEnds[run];
    }
    int lefts = begin - from - rights;
    return lefts == 0 || rights == 0
        ? 0
        : (double) leftSquares / lefts + (double) rightSquares / rights;
  }

  /** Puts the rows that go left first, and keeps the order on each side. */
  private void split(int node, long drawn) {
    byte[] source = bins[tree.column[node]];
    int middle = start[node];
    int rights = 0;
    for (int i = start[node], to = end[node]; i < to; i++) {
      int row = rows[i];
      int left = Tree.goesLeft(source[row] & 255, tree.low[node], tree.high[node]);
      rows[middle] = row;
      spare[rights] = row;
      middle += left;
      rights += 1 - left;
    }
    System.arraycopy(spare, 0, rows, middle, rights);
    // A gap goes the way of a random row of the node, so the forest averages over both sides.
    if (!nominal[tree.column[node]] && drawn % (end[node] - start[node]) < middle - start[node]) {
      tree.high[node]--;
    }
    tree.left[node] = nodes;
    addChild(node, start[node], middle);
    addChild(node, middle, end[node]);
  }

  private void addChild(int parent, int from, int to) {
    start[nodes] = from;
    end[nodes] = to;
    constants[nodes] = constants[parent];
    depth[nodes++] = depth[parent] + 1;
  }

  /** A leaf names the class of one of its rows, drawn by weight. */
  private void fillLeaf(int node, long drawn) {
    long total = 0;
    for (int i = start[node]; i < end[node]; i++) {
      total += weights[rows[i]];
    }
    int i = start[node];
    for (long rest = drawn % total; rest >= weights[rows[i]]; i++) {
      rest -= weights[rows[i]];
    }
    tree.left[node] = y[rows[i]];
  }
}
