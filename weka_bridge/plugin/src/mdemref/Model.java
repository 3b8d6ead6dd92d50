package mdemref;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import weka.core.Attribute;
import weka.core.Instance;
import weka.core.Instances;

/** A trained MDEM: the moments of every class, and the rule that picks a class for a row. */
public final class Model implements Serializable {
  private static final long serialVersionUID = 1L;

  /** A lighter class barely moves, and so would capture every row. Weights may be rounded. */
  private static final double LEAST_WEIGHT = 3 - 1e-9;

  private static final double RELATIVE_TIE = 1e-9;
  private static final double ABSOLUTE_TIE = 1e-12;

  final Instances header;
  final int order;
  final boolean scaled;
  final Column[] columns;
  final double[] weights;

  public Model(Instances format, int order, boolean scaled) {
    header = new Instances(format, 0);
    this.order = order;
    this.scaled = scaled;
    weights = new double[format.numClasses()];
    List<Column> all = new ArrayList<>();
    for (int j = 0; j < format.numAttributes(); j++) {
      Attribute attribute = format.attribute(j);
      if (attribute.isNumeric()) {
        all.add(new Column(j, Column.NUMERIC, weights.length, order));
      } else if (attribute.isNominal() && j != format.classIndex()) {
        for (int label = 0; label < attribute.numValues(); label++) {
          all.add(new Column(j, label, weights.length, order));
        }
      }
    }
    columns = all.toArray(new Column[0]);
  }

  public Model(Model other) {
    header = other.header;
    order = other.order;
    scaled = other.scaled;
    weights = other.weights.clone();
    columns = new Column[other.columns.length];
    for (int i = 0; i < columns.length; i++) {
      columns[i] = new Column(other.columns[i]);
    }
  }

  public void learn(Instance row) {
    if (!(row.weight() >= 0) || Double.isInfinite(row.weight())) {
      throw new IllegalArgumentException(
          "A row has the weight " + row.weight() + ". MDEM needs finite weights of 0 or more.");
    }
    if (row.isMissing(header.classIndex()) || row.weight() == 0) {
      return;
    }
    requireFinite(row);
    int c = (int) row.value(header.classIndex());
    weights[c] += row.weight();
    for (Column column : columns) {
      column.learn(row, c);
    }
  }

  /** Adds a row to the class that was predicted for it. */
  public void absorb(Instance row, int c) {
    weights[c]++;
    for (Column column : columns) {
      column.absorb(row, c);
    }
  }

  /**
   * Each class's share of the inverse displacements. Tied classes get equal shares, and Weka takes
   * the first of them. All are 0 while no class has a row.
   */
  public double[] shares(Instance row) {
    double[] scores = displacements(row);
    double lowest = Double.POSITIVE_INFINITY;
    for (int c = 0; c < scores.length; c++) {
      if (isCandidate(c) && scores[c] < lowest) {
        lowest = scores[c];
      }
    }
    double floor = scaled ? ABSOLUTE_TIE : Double.MIN_NORMAL;
    double tie = lowest * (1 + RELATIVE_TIE) + (scaled ? ABSOLUTE_TIE : 0);
    double[] shares = new double[scores.length];
    double sum = 0;
    for (int c = 0; c < scores.length; c++) {
      if (isCandidate(c)) {
        shares[c] = scores[c] <= tie ? 1 : (lowest + floor) / (scores[c] + floor);
        sum += shares[c];
      }
    }
    for (int c = 0; c < scores.length && sum > 0; c++) {
      shares[c] /= sum;
    }
    return shares;
  }

  private double[] displacements(Instance row) {
    requireFinite(row);
    double[] scores = new double[weights.length];
    for (Column column : columns) {
      if (!scaled && column.vanishesUnscaled()) {
        throw new ArithmeticException(
            "The attribute '" + header.attribute(column.attribute).name() + "' has too narrow a"
                + " range for order " + order + ". Rescale it, or use -S range.");
      }
      column.addSquares(row, scaled, scores);
    }
    for (int c = 0; c < scores.length; c++) {
      if (!Double.isFinite(scores[c])) {
        throw new ArithmeticException(
            "The scores overflow at order " + order + ": a row's values are too large, or too far"
                + " outside the training rows' range. Rescale or remove them.");
      }
      scores[c] = Math.sqrt(scores[c]);
    }
    return scores;
  }

  boolean isCandidate(int c) {
    if (weights[c] >= LEAST_WEIGHT) {
      return true;
    }
    for (double weight : weights) {
      if (weight >= LEAST_WEIGHT) {
        return false;
      }
    }
    return weights[c] > 0;
  }

  private void requireFinite(Instance row) {
    for (int j = 0; j < header.numAttributes(); j++) {
      if (Double.isInfinite(row.value(j))) {
        throw new IllegalArgumentException(
            "The attribute '" + header.attribute(j).name() + "' has an infinite value."
                + " Make it missing, or remove the row.");
      }
    }
  }
}
