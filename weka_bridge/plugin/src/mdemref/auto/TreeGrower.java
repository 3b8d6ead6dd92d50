package mdemref.auto;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Grows extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), one after another. A node
 * tries one random split on each of a few columns, and keeps the one with the least Gini impurity.
 * Nodes are numbered level by level, left before right.
 */
final class TreeGrower {
  /** Bounds the time on values that split off one row at a time. */
  private static final int DEEPEST = 64;

  /** The impurity that each column's splits have removed, in all trees so far. */
  final double[] gains;

  private final Columns columns;
  private final int[] y;
  private final double[] weights;
  private final int fewest;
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

  // The node at hand: where each class's rows end, and their ranks in the column being tried.
  private final int[] runEnds;
  private int runs;
  private final int[] values;
  private final int[] spare;

  // Its best split so far: the purity, and the ranks that go right.
  private double best;
  private int firstRight;
  private int lastRight;

  /** A node is split only if it has the `fewest` rows. */
  TreeGrower(Training training, Columns columns, int fewest) {
    this.columns = columns;
    this.fewest = fewest;
    y = training.y;
    weights = training.weights;
    tries = Math.min((columns.size + 1) / 2, (int) Math.sqrt(4 * columns.size));
    gains = new double[columns.size];
    tree = new Tree(y.length);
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
    order = shuffledColumns(Hashes.draw(key, -1));
    end[0] = rows.length;
    constants[0] = 0;
    nodes = 1;
    for (int node = 0; node < nodes; node++) {
      tree.column[node] = Tree.LEAF;
      tree.firstEntry[node + 1] = tree.firstEntry[node];
      findRuns(start[node], end[node]);
      long nodeKey = Hashes.draw(key, node);
      if (end[node] - start[node] >= fewest && runs > 1 && depth[node] < DEEPEST) {
        chooseSplit(node, nodeKey);
      }
      if (tree.column[node] == Tree.LEAF) {
        fillLeaf(node);
      } else {
        split(node, nodeKey);
      }
    }
    return new Tree(tree, nodes);
  }

  private int[] shuffledColumns(long key) {
    long size = columns.size;
    return IntStream.range(0, columns.size)
        .mapToLong(k -> Hashes.draw(key, k) * size + k)
        .sorted()
        .mapToInt(both -> (int) (both % size))
        .toArray();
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
    if (best > 0) {
      gains[tree.column[node]] += best - unsplitPurity(start[node]);
    }
  }

  /** Cuts at a random label or number, and keeps the best cut. False if a side is empty. */
  private boolean trySplit(int node, int column, long drawn) {
    char[] ranks = columns.ranks[column];
    int from = start[node];
    int to = end[node];
    int low = Integer.MAX_VALUE;
    int high = 0;
    for (int i = from; i < to; i++) {
      int rank = ranks[rows[i]];
      values[i] = rank;
      low = Math.min(low, rank);
      high = Math.max(high, rank);
    }
    if (low == high) {
      constants[node] |= bit(column);
      return false;
    }
    double[] levels = columns.levels[column];
    double cut;
    int first;
    if (columns.nominal[column]) {
      first = values[from + (int) (drawn % (to - from))];
      high = first;
      cut = levels[first];
    } else {
      cut = levels[low] + (levels[high] - levels[low]) * Hashes.share(drawn);
      first = columns.rank(column, cut, low, high) + 1;
    }
    double purity = purity(from, first, high);
    if (purity > best) {
      best = purity;
      firstRight = first;
      lastRight = high;
      tree.column[node] = column;
      tree.value[node] = cut;
    }
    return purity > 0;
  }

  private static long bit(int column) {
    return column < Long.SIZE ? 1L << column : 0;
  }

  /** 1 for a rank outside the range that goes right, and otherwise 0, without a slow branch. */
  private static int goesLeft(int rank, int first, int last) {
    return ((rank - first) | (last - rank)) >>> 31;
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
        left += goesLeft(values[i], first, last);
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

  private double unsplitPurity(int from) {
    double squares = 0;
    for (int run = 0; run < runs; run++) {
      squares += Numbers.square(runEnds[run] - (run == 0 ? from : runEnds[run - 1]));
    }
    return squares / (runEnds[runs - 1] - from);
  }

  /** Puts the rows that go left first, and keeps the order on each side. */
  private void split(int node, long key) {
    char[] ranks = columns.ranks[tree.column[node]];
    int middle = start[node];
    int rights = 0;
    for (int i = start[node], to = end[node]; i < to; i++) {
      int row = rows[i];
      int left = goesLeft(ranks[row], firstRight, lastRight);
      rows[middle] = row;
      spare[rights] = row;
      middle += left;
      rights += 1 - left;
    }
    System.arraycopy(spare, 0, rows, middle, rights);
    // Drawn by the rows on each side, so that a forest averages over both.
    tree.rightIfMissing[node] =
        Hashes.draw(key, -1) % (end[node] - start[node]) >= middle - start[node];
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

  private void fillLeaf(int node) {
    int first = tree.firstEntry[node];
    Arrays.fill(tree.shares, first, first + runs, 0);
    double total = 0;
    for (int run = 0, i = start[node]; run < runs; run++) {
      tree.classes[first + run] = y[rows[i]];
      for (; i < runEnds[run]; i++) {
        tree.shares[first + run] += weights[rows[i]];
      }
      total += tree.shares[first + run];
    }
    for (int run = 0; run < runs; run++) {
      tree.shares[first + run] /= total;
    }
    tree.firstEntry[node + 1] = first + runs;
  }
}
