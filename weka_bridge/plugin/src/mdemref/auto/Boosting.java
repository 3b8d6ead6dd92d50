package mdemref.auto;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One booster, as it grows. Scores and gradients are whole numbers, so their sums are exact in any
 * order, and every machine grows the same trees.
 */
final class Boosting {
  /** One unit of log odds. */
  static final int SCORE = 512;

  private static final int DEPTH = 6;
  private static final int NODES = (2 << DEPTH) - 1;
  private static final double RATE = 0.15;
  private static final double QUICK_RATE = 0.3;
  private static final int QUICK_ROWS = 10_000;

  /** The mean weight of a row. Gradients and curvatures are in this unit. */
  private static final int ROW = 4096;

  private static final double SHRINKAGE = 10.0 * ROW;
  private static final double LEAST_GAIN = ROW;
  private static final double LONGEST_STEP = 4;

  /** The bits of a slope that hold the curvature. The gradient is above them. */
  private static final long CURVATURE = 0xFFFFFFFFL;

  /** By a score's lag behind the best. */
  private static final double[] ODDS =
      IntStream.range(0, 12 * SCORE)
          .mapToDouble(lag -> Math.rint(0x1p24 * Math.exp(-lag / (double) SCORE)))
          .toArray();

  /** By column and row. The rows that it learns come first, then the judged ones of its group. */
  final byte[][] bins;

  final int learned;

  /** The places of the latter among all the judged rows. */
  final int[] leftOut;

  private final int group;
  private final double rate;
  private final boolean[] nominal;
  private final int[] highest;
  private final int[] y;
  private final double[] weights;

  /** By row and class. Of two classes, only the first one's change. */
  private final int[][] scores;

  /** By class that changes, and by row learned. */
  private final long[][] slopes;

  private final long[] curvatures;
  private final int[] nodes;
  private final long[] table = new long[NODES / 2 << 8];
  private final List<Tree> trees = new ArrayList<>();

  /** By tree, node and class that changes. */
  private final List<int[][]> values = new ArrayList<>();

  Boosting(LargeSample sample, int group, int[] start) {
    this.group = group;
    Training whole = sample.whole;
    int size = whole.y.length;
    rate = size > QUICK_ROWS ? QUICK_RATE : RATE;
    nominal = sample.columns.nominal;
    leftOut = sample.judgedIn(group);
    int[] folds = new int[size];
    for (int i = 0; i < size; i++) {
      long bits = whole.rows[i].hash >> 8 * (group + 1);
      folds[i] = sample.groups[i] == group ? Code.FOLDS : (int) (bits % Code.FOLDS);
    }
    IntStream own = IntStream.range(0, size).filter(i -> sample.groups[i] != group);
    int[] order = IntStream.concat(own, IntStream.of(leftOut).map(i -> sample.places[i])).toArray();
    learned = order.length - leftOut.length;
    bins = Columns.take(sample.columns.ofSample(folds), order);
    highest = new int[bins.length];
    Arrays.setAll(
        highest, j -> IntStream.range(0, order.length).map(i -> bins[j][i] & 255).max().orElse(0));
    y = IntStream.of(order).map(i -> whole.y[i]).toArray();
    double scale = ROW / (Numbers.sum(whole.weights) / size);
    weights =
        IntStream.of(order).mapToDouble(i -> Math.floor(whole.weights[i] * scale + 0.4999)).toArray();
    scores = IntStream.of(order).mapToObj(i -> start.clone()).toArray(int[][]::new);
    slopes = new long[start.length == 2 ? 1 : start.length][learned];
    curvatures = new long[slopes.length];
    nodes = new int[order.length];
    correct(new int[1][slopes.length], new double[sample.places.length]);
  }

  /** Grows the next tree, and writes the chance of each left-out row's own class after it. */
  void addTree(double[] chances) {
    Tree tree = grow(Hashes.draw(group, trees.size()));
    int[][] steps = new int[tree.column.length][slopes.length];
    for (int c = 0; c < slopes.length; c++) {
      long[] sums = new long[steps.length];
      for (int i = 0; i < learned; i++) {
        sums[nodes[i]] += slopes[c][i];
      }
      curvatures[c] = 0;
      for (int node = 0; node < sums.length; node++) {
        double step = (sums[node] >> 32) / ((sums[node] & CURVATURE) + SHRINKAGE);
        step = Numbers.clip(step, -LONGEST_STEP, LONGEST_STEP);
        steps[node][c] = (int) Math.rint(rate * SCORE * step);
        curvatures[c] += sums[node] & CURVATURE;
      }
    }
    trees.add(tree);
    values.add(steps);
    correct(steps, chances);
  }

  /** Adds to `sums` the leaves of the first trees, for the rows of these bins from `first` on. */
  void addLeaves(int rounds, byte[][] ofRows, int first, long[][] sums) {
    for (int t = 0; t < rounds; t++) {
      for (int i = 0; i < sums.length; i++) {
        int[] leaf = values.get(t)[trees.get(t).leaf(ofRows, first + i)];
        for (int c = 0; c < leaf.length; c++) {
          sums[i][c] += leaf[c];
        }
      }
    }
  }

  private void correct(int[][] steps, double[] chances) {
    double[] odds = new double[scores[0].length];
    for (int i = 0; i < scores.length; i++) {
      int[] own = scores[i];
      int top = Integer.MIN_VALUE;
      for (int c = 0; c < own.length; c++) {
        own[c] += c < slopes.length ? steps[nodes[i]][c] : 0;
        top = Math.max(top, own[c]);
      }
      for (int c = 0; c < own.length; c++) {
        odds[c] = ODDS[Math.min(top - own[c], ODDS.length - 1)];
      }
      double share = 1 / Numbers.sum(odds);
      if (i >= learned) {
        chances[leftOut[i - learned]] = odds[y[i]] * share;
        continue;
      }
      for (int c = 0; c < slopes.length; c++) {
        double chance = odds[c] * share;
        long gradient = (long) Math.rint(weights[i] * ((y[i] == c ? 1 : 0) - chance));
        slopes[c][i] = (gradient << 32) + (long) Math.rint(weights[i] * chance * (1 - chance));
      }
    }
  }

  /** Level by level, each on its own choice of columns. It leaves each row's leaf in `nodes`. */
  private Tree grow(long key) {
    Tree tree = new Tree(NODES);
    long[] own = slopes[drawnClass(Hashes.draw(key, NODES - 1))];
    double[] best = new double[NODES];
    Arrays.fill(best, LEAST_GAIN);
    Arrays.fill(nodes, 0);
    int tries = Math.max((bins.length + 1) / 2, Math.min(bins.length, 3));
    int end = 1;
    for (int depth = 0, level = 0; depth < DEPTH && level < end; depth++) {
      int[] order = Hashes.shuffled(key, NODES + depth * bins.length, bins.length);
      for (int j : Arrays.copyOf(order, tries)) {
        byte[] column = bins[j];
        for (int i = 0; i < learned; i++) {
          table[nodes[i] << 8 | column[i] & 255] += own[i];
        }
        for (int node = level; node < end; node++) {
          best[node] = trySplits(tree, node, j, best[node], Hashes.draw(key, node));
        }
      }
      int children = end;
      for (int node = level; node < children; node++) {
        tree.left[node] = end;
        end += tree.column[node] == Tree.LEAF ? 0 : 2;
      }
      level = children;
      for (int i = 0; i < nodes.length; i++) {
        nodes[i] = tree.column[nodes[i]] == Tree.LEAF ? nodes[i] : tree.child(nodes[i], bins, i);
      }
    }
    Arrays.fill(table, 0);
    return new Tree(tree, end);
  }

  /** The classes that are still in most doubt choose most of the trees. */
  private int drawnClass(long drawn) {
    long rest = drawn % (Arrays.stream(curvatures).sum() + curvatures.length);
    int c = 0;
    while ((rest -= curvatures[c] + 1) >= 0) {
      c++;
    }
    return c;
  }

  /** Empties a node's table, and keeps any split that beats the `best` gain. Returns that gain. */
  private double trySplits(Tree tree, int node, int j, double best, long drawn) {
    long whole = 0;
    for (int b = 0; b <= highest[j]; b++) {
      whole += table[node << 8 | b];
    }
    double unsplit = worth(whole);
    long total = whole & CURVATURE;
    long right = 0;
    for (int b = highest[j]; b >= 0; b--) {
      if (table[node << 8 | b] == 0) {
        continue;
      }
      right = table[node << 8 | b] + (nominal[j] ? 0 : right);
      table[node << 8 | b] = 0;
      double gain = worth(whole - right) + worth(right) - unsplit;
      long side = right & CURVATURE;
      if (gain > best && Math.min(side, total - side) >= ROW) {
        best = gain;
        tree.column[node] = j;
        tree.low[node] = b;
        tree.high[node] = nominal[j] ? b : Columns.GAP - (drawn % total >= side ? 1 : 0);
      }
    }
    return best;
  }

  /** Twice the loss that a leaf removes, from the sum of its slopes. */
  private static double worth(long sum) {
    return Numbers.square(sum >> 32) / ((sum & CURVATURE) + SHRINKAGE);
  }
}
