package mdemref.auto;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The expert that averages the class shares in the leaves that a row reaches. Each row that helps
 * to fit the blend is left out of a third of the trees, which then vote on it.
 */
final class Forest implements Expert {
  private static final int GROUPS = 3;
  private static final int NEVER_LEFT_OUT = -1;

  /** Added to each share of the votes: a few trees' worth. */
  private static final double SHARE_FLOOR = 0.03;

  private final String name;
  private final Training judged;
  private final Columns columns;
  private final double[] thinning;
  private final Tree[] trees;
  private final double[] gains;

  /** Grows `size` trees on `large`, and splits the nodes that have the `fewest` rows or more. */
  Forest(String name, Training large, Training judged, Columns columns, int size, int fewest) {
    this.name = name + " of " + size + " trees";
    this.judged = judged;
    this.columns = columns;
    thinning = large.thinning();
    // Rows that differ only in class go out together, or each would speak against the other.
    long[] hashes = Arrays.stream(judged.rows).mapToLong(row -> row.hash).sorted().toArray();
    int[] groups =
        Arrays.stream(large.rows)
            .mapToInt(row -> Arrays.binarySearch(hashes, row.hash) < 0 ? NEVER_LEFT_OUT : group(row))
            .toArray();
    // A row that weighs less than one is left to fewer trees, as splits only count rows.
    double fullWeight = Math.min(Numbers.sum(large.weights) / groups.length, 1);
    double[] chances = Arrays.stream(large.weights).map(weight -> weight / fullWeight).toArray();
    TreeGrower grower = new TreeGrower(large, columns, fewest);
    trees = new Tree[size];
    for (int t = 0; t < size; t++) {
      long key = Hashes.draw(fewest, t);
      trees[t] = grower.grow(rowsOfTree(t, Hashes.draw(key, -2), groups, chances), key);
    }
    gains = grower.gains;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public double[][] votes(double[][] rows) {
    return votes(rows, 0, 1);
  }

  @Override
  public double[][] leftOutVotes() {
    Row[] rows = judged.rows;
    double[][] votes = new double[rows.length][];
    for (int group = 0; group < GROUPS; group++) {
      int wanted = group;
      int[] own = IntStream.range(0, rows.length).filter(i -> group(rows[i]) == wanted).toArray();
      double[][] values = IntStream.of(own).mapToObj(i -> rows[i].x).toArray(double[][]::new);
      double[][] ofGroup = votes(values, group, GROUPS);
      for (int i = 0; i < own.length; i++) {
        votes[own[i]] = ofGroup[i];
      }
    }
    return votes;
  }

  /** The impurity that the splits on each attribute remove. */
  double[] importance() {
    double[] sums = new double[judged.marginals.layout.width];
    for (int k = 0; k < columns.size; k++) {
      sums[columns.attribute[k]] += gains[k];
    }
    return sums;
  }

  /** All rows go down one tree before the next, so that the tree stays in the processor's cache. */
  private double[][] votes(double[][] rows, int firstTree, int step) {
    double[][] values = Arrays.stream(rows).map(columns::of).toArray(double[][]::new);
    double[][] votes = new double[rows.length][thinning.length];
    for (int t = firstTree; t < trees.length; t += step) {
      for (int i = 0; i < rows.length; i++) {
        trees[t].addShares(values[i], columns.nominal, votes[i]);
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

  private static int group(Row row) {
    return (int) (row.hash % GROUPS);
  }

  private static int[] rowsOfTree(int t, long key, int[] groups, double[] chances) {
    int[] rows = new int[groups.length];
    int count = 0;
    for (int i = 0; i < groups.length; i++) {
      boolean drawn = chances[i] >= 1 || Hashes.share(Hashes.draw(key, i)) < chances[i];
      rows[count] = i;
      count += drawn && groups[i] != t % GROUPS ? 1 : 0;
    }
    return Arrays.copyOf(rows, count);
  }
}
