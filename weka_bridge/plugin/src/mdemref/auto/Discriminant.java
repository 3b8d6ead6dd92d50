package mdemref.auto;

import static mdemref.auto.Numbers.dot;
import static mdemref.auto.Numbers.square;

import java.util.Arrays;

/**
 * Regularised discriminant analysis (Friedman, 1989). The linear expert measures a row's
 * displacement from each class's mean by the pooled covariance, and the quadratic one by the
 * class's own, shrunk toward the pooled.
 */
final class Discriminant implements Expert {
  private final Training training;
  private final Standardised moments;
  private final boolean quadratic;
  private final double pooledPart;
  private final double[] logPrior;

  // By class. The linear expert has the same whitener for all.
  private final Whitener[] whiteners;
  private final double[] logDeterminants;
  private final double[][] whitenedMeans;
  private final double[] rows;

  Discriminant(Training training, Standardised moments, boolean quadratic) {
    this.training = training;
    this.moments = moments;
    this.quadratic = quadratic;
    logPrior = training.logPrior();
    double allRows = Numbers.sum(training.totals) + moments.priorRows;
    pooledPart = quadratic ? moments.priorRows / allRows : 1;
    whiteners = new Whitener[logPrior.length];
    logDeterminants = new double[whiteners.length];
    whitenedMeans = new double[whiteners.length][];
    rows = new double[whiteners.length];
    for (int c = 0; c < whiteners.length; c++) {
      whiteners[c] = hasOwnWhitener(c) ? whitener(c) : whiteners[0];
      logDeterminants[c] = whiteners[c].logDeterminant();
      whitenedMeans[c] = whiteners[c].whiten(moments.mean[c]);
      rows[c] = quadratic ? training.totals[c] + moments.priorRows : allRows;
    }
  }

  @Override
  public String name() {
    return quadratic ? "Quadratic discriminant" : "Linear discriminant";
  }

  @Override
  public double[][] votes(double[][] batch) {
    return Arrays.stream(batch).map(this::votes).toArray(double[][]::new);
  }

  /** Leaving a row out takes a matrix of rank one from each scatter, which needs no new inverse. */
  @Override
  public double[][] leftOutVotes() {
    int[] y = training.y;
    double[][] residuals = new double[y.length][];
    Arrays.setAll(residuals, i -> minus(moments.values(training.rows[i].x), moments.mean[y[i]]));
    double[][] whitened = new double[y.length][];
    double[][] means = new double[rows.length][];
    double[][] densities = new double[y.length][rows.length];
    for (int c = 0; c < rows.length; c++) {
      if (hasOwnWhitener(c)) {
        Whitener whitener = whiteners[c];
        Arrays.setAll(whitened, i -> whitener.whiten(residuals[i]));
        Arrays.setAll(means, k -> whitener.whiten(moments.mean[k]));
      }
      for (int i = 0; i < y.length; i++) {
        densities[i][c] = leftOutDensity(i, c, whitened[i], means[y[i]], means[c]);
      }
    }
    for (double[] ofRow : densities) {
      Expert.asVotes(ofRow, logPrior);
    }
    return densities;
  }

  /** In the units of class c, row i is its own class's mean plus a residual. */
  private double leftOutDensity(int i, int c, double[] residual, double[] own, double[] other) {
    double squared = 0;
    double along = 0;
    double distance = 0;
    for (int f = 0; f < residual.length; f++) {
      double displacement = residual[f] + (own[f] - other[f]);
      squared += square(residual[f]);
      along += residual[f] * displacement;
      distance += square(displacement);
    }
    boolean isOwn = training.y[i] == c;
    double ownPart = quadratic && isOwn ? 1 : 0;
    double weight = training.leftOutWeight(i);
    // Without the row, its class's mean moves away from it.
    double stretch = 1 / (1 - weight / training.totals[training.y[i]]);
    double lost = weight * stretch * (pooledPart + ownPart);
    double volume = Math.max(1 - lost * squared, 1e-12);
    distance = (distance + lost * square(along) / volume) * (isOwn ? square(stretch) : 1);
    return logDensity(distance, rows[c] - weight * ownPart, moments.size)
        + logDeterminants[c]
        - Math.log(volume) / 2;
  }

  private double[] votes(double[] x) {
    double[] values = moments.values(x);
    int[] unknown = moments.unknown(x);
    double[] densities = new double[rows.length];
    double[][] directions = new double[unknown.length][];
    double[] whitened = null;
    double logSides = 0;
    for (int c = 0; c < rows.length; c++) {
      if (hasOwnWhitener(c)) {
        whitened = whiteners[c].whiten(values);
        logSides = findDirections(whiteners[c], unknown, directions);
      }
      double[] displacement = minus(whitened, whitenedMeans[c]);
      ignore(displacement, directions, directions.length);
      double distance = dot(displacement, displacement);
      densities[c] = logDensity(distance, rows[c], moments.size - unknown.length);
      densities[c] += logDeterminants[c] - logSides;
    }
    return Expert.asVotes(densities, logPrior);
  }

  /**
   * To leave features out is to ignore the whitened directions in which they move a row. Makes
   * those orthonormal, and returns the log of the volume that they spanned.
   */
  private static double findDirections(Whitener whitener, int[] unknown, double[][] directions) {
    double logSides = 0;
    for (int u = 0; u < unknown.length; u++) {
      double[] direction = whitener.rows[unknown[u]].clone();
      ignore(direction, directions, u);
      double side = Math.sqrt(dot(direction, direction));
      Arrays.setAll(direction, f -> direction[f] / side);
      directions[u] = direction;
      logSides += Math.log(side);
    }
    return logSides;
  }

  private static void ignore(double[] vector, double[][] directions, int count) {
    for (int u = 0; u < count; u++) {
      double along = dot(vector, directions[u]);
      for (int f = 0; f < vector.length; f++) {
        vector[f] -= along * directions[u][f];
      }
    }
  }

  private boolean hasOwnWhitener(int c) {
    return quadratic || c == 0;
  }

  private Whitener whitener(int c) {
    double[][] scatter = moments.pooled(pooledPart);
    if (quadratic) {
      moments.addScatter(c, scatter);
    }
    return new Whitener(scatter);
  }

  /** Of Student's t, but for the determinant. The distance is by the scatter of so many rows. */
  private static double logDensity(double distance, double rows, int width) {
    double tail = Math.log(1 + distance * rows / DEGREES_OF_FREEDOM);
    return (width * Math.log(rows) - (DEGREES_OF_FREEDOM + width) * tail) / 2;
  }

  private static double[] minus(double[] a, double[] b) {
    double[] difference = new double[a.length];
    for (int f = 0; f < a.length; f++) {
      difference[f] = a[f] - b[f];
    }
    return difference;
  }
}
