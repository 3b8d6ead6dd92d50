package weka.classifiers.misc;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import mdemref.Options;
import mdemref.auto.AutoModel;
import mdemref.auto.Layout;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.UpdateableBatchProcessor;
import weka.classifiers.UpdateableClassifier;
import weka.core.Capabilities;
import weka.core.Capabilities.Capability;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Option;
import weka.core.Utils;
import weka.core.WeightedInstancesHandler;

/** The classifier mdem-auto: a blend of experts that needs no tuning and gives probabilities. */
public class AutoMDEM extends AbstractClassifier
    implements UpdateableClassifier, UpdateableBatchProcessor, WeightedInstancesHandler {
  private static final long serialVersionUID = 1L;
  private static final int LARGEST_SAMPLE = 8192;

  private double halfLife;
  private int sampleSize;
  private AutoModel model;

  public String globalInfo() {
    return "A quick classifier that needs no tuning and no seed, and gives true probabilities. It"
        + " blends naive Bayes and two discriminants, from the moments of all rows, with flexible"
        + " experts on a sample: kernel ridge regression on small data, and boosted and randomised"
        + " trees on more. The trees also learn from a date's weekday, hour and month, and from each"
        + " code's class shares. Each expert is weighed by how well it predicts rows that it left"
        + " out.\n\n"
        + "When updates and predictions come by turns, new rows take effect in batches of up to an"
        + " eighth of the rows so far. A saved model holds training rows, so treat it as you would"
        + " the data.\n\n"
        + "This is the mdem-ref project's own method, mdem-auto. It is not in the MDEM paper.";
  }

  @Override
  public Capabilities getCapabilities() {
    Capabilities result = super.getCapabilities();
    result.disableAll();
    result.enable(Capability.NUMERIC_ATTRIBUTES);
    result.enable(Capability.DATE_ATTRIBUTES);
    result.enable(Capability.NOMINAL_ATTRIBUTES);
    result.enable(Capability.MISSING_VALUES);
    result.enable(Capability.NOMINAL_CLASS);
    result.enable(Capability.UNARY_CLASS);
    result.enable(Capability.MISSING_CLASS_VALUES);
    result.setMinimumNumberInstances(0);
    return result;
  }

  @Override
  public void buildClassifier(Instances data) throws Exception {
    getCapabilities().testWithFail(data);
    model = new AutoModel(new Layout(data), sampleSize, halfLife);
    for (Instance row : data) {
      updateClassifier(row);
    }
    batchFinished();
  }

  @Override
  public void updateClassifier(Instance row) {
    Layout layout = trained().layout();
    double weight = Layout.weight(row);
    double y = layout.classOf(row);
    if (!Utils.isMissingValue(y)) {
      model.learn(layout.values(row), (int) y, weight);
    }
  }

  /** Makes every update so far count in the next prediction. */
  @Override
  public void batchFinished() {
    trained().catchUp();
  }

  @Override
  public double[] distributionForInstance(Instance row) {
    return trained().probabilities(new double[][] {model.layout().values(row)})[0];
  }

  @Override
  public double[][] distributionsForInstances(Instances rows) {
    Layout layout = trained().layout();
    return model.probabilities(rows.stream().map(layout::values).toArray(double[][]::new));
  }

  @Override
  public boolean implementsMoreEfficientBatchPrediction() {
    return true;
  }

  private AutoModel trained() {
    if (model == null) {
      throw new IllegalStateException("AutoMDEM has not been trained.");
    }
    return model;
  }

  @Override
  public String toString() {
    return model == null
        ? "AutoMDEM: no model built yet."
        : model.describe(Math.max(0, getNumDecimalPlaces()));
  }

  @Override
  public Enumeration<Option> listOptions() {
    List<Option> options = new ArrayList<>();
    options.add(Options.valued("H", "rows", halfLifeTipText(), 0));
    options.add(Options.valued("N", "rows", sampleSizeTipText(), 0));
    options.addAll(Collections.list(super.listOptions()));
    return Collections.enumeration(options);
  }

  @Override
  public void setOptions(String[] options) throws Exception {
    setHalfLife(Options.number("H", options, 0));
    setSampleSize(Options.integer("N", options, 0));
    super.setOptions(options);
    Utils.checkForRemainingOptions(options);
  }

  @Override
  public String[] getOptions() {
    List<String> options = new ArrayList<>();
    if (halfLife != 0) {
      Collections.addAll(options, "-H", "" + halfLife);
    }
    if (sampleSize != 0) {
      Collections.addAll(options, "-N", "" + sampleSize);
    }
    options.addAll(Arrays.asList(super.getOptions()));
    return options.toArray(new String[0]);
  }

  public String halfLifeTipText() {
    return "A row's weight halves with every so many rows learned after it. 0 forgets nothing. A"
        + " model that forgets grows no trees.";
  }

  public double getHalfLife() {
    return halfLife;
  }

  public void setHalfLife(double rows) {
    if (!(rows == 0 || rows >= 1)) {
      throw new IllegalArgumentException(
          "The half-life (-H) must be at least 1, or 0 for none, not " + rows + ".");
    }
    halfLife = Double.isInfinite(rows) ? 0 : rows;
  }

  public String sampleSizeTipText() {
    return "0 lets the sample grow with the data, to 100,000 rows. A number up to 8,192 keeps that"
        + " many rows for the kernel, whose time grows with the cube of it, and grows no trees.";
  }

  public int getSampleSize() {
    return sampleSize;
  }

  public void setSampleSize(int rows) {
    if (rows != 0 && (rows < 2 || rows > LARGEST_SAMPLE)) {
      throw new IllegalArgumentException(
          "The sample size (-N) must be 0, or from 2 to " + LARGEST_SAMPLE + ", not " + rows + ".");
    }
    sampleSize = rows;
  }

  public static void main(String[] arguments) {
    runClassifier(new AutoMDEM(), arguments);
  }
}
