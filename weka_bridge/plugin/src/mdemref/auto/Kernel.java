package mdemref.auto;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Kernel ridge regression: the expert that fits each class, as 0 or 1, by a row's similarities to
 * the rows of the sample. Distances are whole numbers, so they are exact on every machine.
 */
final class Kernel implements Expert {
  private static final int MOST_ATTRIBUTES = 64;
  private static final int TOTAL_LENGTH = 16_000;

  /** Of the log similarity, over the mean distance between two rows. */
  private static final double FALLOFF = 2;

  private static final double RIDGE = 0.1;

  /** Turns a fitted probability near one half into log odds. */
  private static final double GAIN = 4;

  private final Training training;
  private final int size;
  private final List<Axis> axes = new ArrayList<>();

  // The similarity at each multiple of 256, and at each remainder: quicker than exponentials.
  private final double[] far = new double[256];
  private final double[] near = new double[256];

  private final double[][] coefficients;
  private final double[][] leftOutVotes;
  private final Map<Axis, double[]> meanSimilarities = new ConcurrentHashMap<>();

  Kernel(Training training) {
    this.training = training;
    size = training.rows.length;
    chooseAxes();
    double[][] matrix = similaritiesWithin();
    double[] noise = new double[size];
    for (int i = 0; i < size; i++) {
      // Without the cap, equal rows of two classes would make the matrix singular.
      noise[i] = RIDGE / Math.min(training.weights[i], 1e6);
      matrix[i][i] += noise[i];
    }
    Whitener whitener = new Whitener(matrix);
    coefficients = new double[training.classes.length][];
    Arrays.setAll(
        coefficients,
        c -> whitener.solve(IntStream.range(0, size).mapToDouble(i -> target(i, c)).toArray()));
    leftOutVotes = new double[size][coefficients.length];
    double[] thinning = training.thinning();
    for (int i = 0; i < size; i++) {
      // The row's other copies would stay, but in a thinned class only if there were enough.
      double share = Math.min(thinning[training.y[i]] * training.unit / training.rows[i].weight, 1);
      double leverage = (1 - noise[i] * Numbers.dot(whitener.rows[i], whitener.rows[i])) * share;
      for (int c = 0; c < coefficients.length; c++) {
        leftOutVotes[i][c] = target(i, c) - coefficients[c][i] * noise[i] / (1 - leverage);
      }
    }
  }

  @Override
  public String name() {
    return "Kernel ridge regression";
  }

  @Override
  public double[][] votes(double[][] rows) {
    return Arrays.stream(rows).map(this::votes).toArray(double[][]::new);
  }

  @Override
  public double[][] leftOutVotes() {
    return leftOutVotes;
  }

  private double[] votes(double[] x) {
    int[] distances = new int[size];
    List<Axis> gaps = new ArrayList<>();
    for (Axis axis : axes) {
      if (training.marginals.isUnexpectedGap(axis.attribute, x)) {
        gaps.add(axis);
      } else {
        axis.addDistances(x[axis.attribute], distances);
      }
    }
    double[] similarities = similarities(distances, 0);
    for (Axis axis : gaps) {
      double[] factors = meanSimilarities.computeIfAbsent(axis, this::meanSimilarity);
      Arrays.setAll(similarities, i -> similarities[i] * factors[i]);
    }
    double[] votes = new double[coefficients.length];
    Arrays.setAll(votes, c -> Numbers.dot(similarities, coefficients[c]));
    return votes;
  }

  private double target(int i, int c) {
    return GAIN * ((training.y[i] == c ? 1 : 0) - 1.0 / training.classes.length);
  }

  private void chooseAxes() {
    double[] relevance = new double[training.marginals.layout.width];
    for (int j = 0; j < relevance.length; j++) {
      Axis axis = new Axis(training, j);
      if (axis.varies()) {
        relevance[j] = axis.relevance(training);
        axes.add(axis);
      }
    }
    axes.sort(Comparator.comparingDouble(axis -> -Math.rint(relevance[axis.attribute] * 1e9)));
    axes.subList(Math.min(axes.size(), MOST_ATTRIBUTES), axes.size()).clear();
    double total = axes.stream().mapToDouble(axis -> relevance[axis.attribute]).sum();
    for (Axis axis : axes) {
      axis.setLength((int) Math.rint(relevance[axis.attribute] / total * TOTAL_LENGTH));
    }
  }

  /** The upper triangle of the sample's similarities. Their falloff is set on the way. */
  private double[][] similaritiesWithin() {
    int[][] distances = new int[size][size];
    long sum = 0;
    for (int i = 0; i < size; i++) {
      for (Axis axis : axes) {
        axis.addDistancesWithin(i, distances[i], i);
      }
      for (int k = i; k < size; k++) {
        sum += 2 * distances[i][k];
      }
    }
    double slope = -FALLOFF / (sum == 0 ? 1 : sum / Numbers.square(size));
    Arrays.setAll(far, step -> Math.exp(slope * 256 * step));
    Arrays.setAll(near, step -> Math.exp(slope * step));
    double[][] matrix = new double[size][];
    Arrays.setAll(matrix, i -> similarities(distances[i], i));
    return matrix;
  }

  /** To each row of the sample in one attribute, over the values that it might have had. */
  private double[] meanSimilarity(Axis axis) {
    double total = Numbers.sum(training.weights);
    double[] means = new double[size];
    for (int i = 0; i < size; i++) {
      int[] distances = new int[size];
      axis.addDistancesWithin(i, distances, 0);
      means[i] = Numbers.dot(similarities(distances, 0), training.weights) / total;
    }
    return means;
  }

  private double[] similarities(int[] distances, int first) {
    double[] similarities = new double[size];
    for (int i = first; i < size; i++) {
      similarities[i] = far[distances[i] >> 8] * near[distances[i] & 255];
    }
    return similarities;
  }
}
