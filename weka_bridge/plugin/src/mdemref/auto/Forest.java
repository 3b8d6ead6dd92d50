package mdemref.auto;

import static mdemref.auto.LargeSample.GROUPS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The expert in which each tree names one class. Tree t leaves out the group t mod GROUPS. */
final class Forest implements Expert {
  /** Trees keep the square of a count in an int. */
  private static final int MOST_ROWS = 30_000;

  /** Added to each share of the votes: a few trees' worth. */
  private static final double SHARE_FLOOR = 0.03;

  private final LargeSample sample;
  private final double[] thinning;
  private final List<Tree> trees = new ArrayList<>();

  /** With the trees of a smaller forest, if there is one, and then more. */
  Forest(LargeSample sample, int size, Forest smaller) {
    this.sample = sample;
    int[] some = Sampling.inTurns(sample.whole.y, MOST_ROWS);
    Training part = new Training(sample.whole, some);
    thinning = part.thinning();
    int[] groups = IntStream.of(some).map(i -> sample.groups[i]).toArray();
    // A row that weighs less than one is left to fewer trees, as splits only count rows.
    double fullWeight = Math.min(Numbers.sum(part.weights) / some.length, 1);
    double[] chances = Arrays.stream(part.weights).map(weight -> weight / fullWeight).toArray();
    TreeGrower grower =
        new TreeGrower(part, Columns.take(sample.columns.plain, some), sample.columns.nominal);
    if (smaller != null) {
      trees.addAll(smaller.trees);
    }
    for (int t = trees.size(); t < size; t++) {
      long key = Hashes.draw(GROUPS, t);
      trees.add(grower.grow(rowsOfTree(t, Hashes.draw(key, -2), groups, chances), key));
    }
  }

  /** In all of its trees. */
  long nodes() {
    return trees.stream().mapToLong(tree -> tree.column.length).sum();
  }

  @Override
  public String name() {
    return "Forest of " + trees.size() + " random trees";
  }

  @Override
  public boolean hasTrees() {
    return true;
  }

  @Override
  public double[][] votes(double[][] rows) {
    return votes(sample.columns.of(rows), IntStream.range(0, rows.length).toArray(), 0, 1);
  }

  @Override
  public double[][] leftOutVotes() {
    double[][] votes = new double[sample.places.length][];
    for (int group = 0; group < GROUPS; group++) {
      int[] own = sample.judgedIn(group);
      int[] rows = IntStream.of(own).map(i -> sample.places[i]).toArray();
      double[][] ofGroup = votes(sample.columns.plain, rows, group, GROUPS);
      for (int i = 0; i < own.length; i++) {
        votes[own[i]] = ofGroup[i];
      }
    }
    return votes;
  }

  /** All rows go down one tree before the next, so that the tree stays in the processor's cache. */
  private double[][] votes(byte[][] bins, int[] rows, int firstTree, int step) {
    double[][] votes = new double[rows.length][thinning.length];
    for (int t = firstTree; t < trees.size(); t += step) {
      Tree tree = trees.get(t);
      for (int i = 0; i < rows.length; i++) {
        votes[i][tree.left[tree.leaf(bins, rows[i])]]++;
      }
    }
    for (double[] sums : votes) {
      double total = Numbers.dot(sums, thinning);
      for (int c = 0; c < sums.length; c++) {
        sums[c] = Math.log(Numbers.ratio(sums[c] * thinning[c], total) + SHARE_FLOOR);
      }
    }
    return votes;
  }

  private static int[] rowsOfTree(int t, long key, int[] groups, double[] chances) {
    int[] rows = new int[groups.length];
    int count = 0;
    for (int i = 0; i < groups.length; i++) {
      boolean drawn = chances[i] >= 1 || Hashes.share(Hashes.draw(key, i)) < chances[i];
      rows[count] = i;
      count += drawn && groups[i] != t % GROUPS ? 1 : 0;
    }
    return count == 0 ? IntStream.range(0, rows.length).toArray() : Arrays.copyOf(rows, count);
  }
}
