package weka.classifiers.meta;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import mdemref.ClassLosses;
import mdemref.Options;
import mdemref.Papers;
import mdemref.StreamFilter;
import weka.classifiers.Classifier;
import weka.classifiers.SingleClassifierEnhancer;
import weka.classifiers.UpdateableBatchProcessor;
import weka.classifiers.UpdateableClassifier;
import weka.classifiers.trees.J48;
import weka.core.Capabilities;
import weka.core.Capabilities.Capability;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Option;
import weka.core.TechnicalInformation;
import weka.core.TechnicalInformationHandler;
import weka.core.Utils;
import weka.core.WeightedInstancesHandler;
import weka.filters.Filter;
import weka.filters.supervised.instance.IPPM;

/** A stream filter, a window of the rows that it keeps and any classifier, as one learner. */
public class IPPMClassifier extends SingleClassifierEnhancer
    implements UpdateableClassifier,
        UpdateableBatchProcessor,
        WeightedInstancesHandler,
        TechnicalInformationHandler {
  private static final long serialVersionUID = 1L;
  private static final int REFIT_EVERY = 100;

  private StreamFilter filter = new IPPM();
  private int refitEvery = REFIT_EVERY;
  private boolean updateBase;

  private Instances header;
  private StreamFilter.State judge;
  private ArrayDeque<Instance> window;
  private Classifier model;
  private long seen;
  private long purged;
  private long seenAtFit;

  /** Null in a model that was saved without this field. */
  private ClassLosses losses;

  public IPPMClassifier() {
    m_Classifier = new J48();
  }

  @Override
  protected String defaultClassifierString() {
    return J48.class.getName();
  }

  public String globalInfo() {
    return "Learns from a stream with noisy labels. The IPPM filter judges each training row as it"
        + " arrives, and the base classifier is refitted at intervals on the latest kept rows, as"
        + " many as the filter's window holds. Older rows are forgotten; to filter a whole"
        + " training set and learn from all of it, use FilteredClassifier with IPPM. Training is"
        + " refused if a class loses more of its rows than the filter's maxLoss allows.\n\n"
        + "For more information, see:\n\n"
        + getTechnicalInformation();
  }

  @Override
  public TechnicalInformation getTechnicalInformation() {
    return Papers.ippm();
  }

  @Override
  public Capabilities getCapabilities() {
    Capabilities result = super.getCapabilities();
    for (Capability kind : Capability.values()) {
      boolean nominal =
          kind == Capability.NOMINAL_CLASS
              || kind == Capability.BINARY_CLASS
              || kind == Capability.UNARY_CLASS
              || kind == Capability.EMPTY_NOMINAL_CLASS;
      // A stream's loader overwrites these values, so a window cannot hold on to them.
      boolean fleeting =
          kind == Capability.STRING_ATTRIBUTES || kind == Capability.RELATIONAL_ATTRIBUTES;
      if ((kind.isClass() && !nominal) || fleeting) {
        result.disable(kind);
        result.disableDependency(kind);
      }
    }
    result.enable(Capability.MISSING_CLASS_VALUES);
    result.setMinimumNumberInstances(0);
    return result;
  }

  @Override
  public void buildClassifier(Instances data) throws Exception {
    getCapabilities().testWithFail(data);
    if (updateBase && !(m_Classifier instanceof UpdateableClassifier)) {
      throw new IllegalArgumentException(
          m_Classifier.getClass().getName() + " is not updateable. Turn updateBase (-U) off.");
    }
    header = new Instances(data, 0);
    judge = filter.start(header);
    losses = new ClassLosses(header.classAttribute());
    window = new ArrayDeque<>();
    seen = purged = seenAtFit = 0;
    model = updateBase ? fit(new Instances(header)) : null;
    for (Instance row : data) {
      updateClassifier(row);
    }
    batchFinished();
  }

  @Override
  public void updateClassifier(Instance row) throws Exception {
    seen++;
    boolean kept = judge.keeps(row);
    if (losses != null) {
      losses.count(row, kept);
    }
    if (!kept) {
      purged++;
    } else if (row.classIsMissing()) {
      return;
    } else if (updateBase) {
      ((UpdateableClassifier) model).updateClassifier(row);
    } else {
      Instance copy = (Instance) row.copy();
      copy.setDataset(header);
      window.addLast(copy);
      if (window.size() > filter.getWindow()) {
        window.removeFirst();
      }
    }
  }

  /** Brings the model up to date with every row so far. */
  @Override
  public void batchFinished() throws Exception {
    if (losses != null) {
      losses.check(filter, filter.getMaxLoss());
    }
    if (!updateBase) {
      refit();
    } else if (model instanceof UpdateableBatchProcessor) {
      ((UpdateableBatchProcessor) model).batchFinished();
    }
  }

  /** Refits only when a prediction needs it, so a run of updates costs one fit at most. */
  @Override
  public double[] distributionForInstance(Instance row) throws Exception {
    if (judge == null) {
      throw new IllegalStateException("IPPMClassifier has not been trained.");
    }
    boolean young = model == null || seenAtFit < refitEvery;
    if (!updateBase && (young || seen / refitEvery > seenAtFit / refitEvery)) {
      refit();
    }
    return model == null ? new double[header.numClasses()] : model.distributionForInstance(row);
  }

  private synchronized void refit() throws Exception {
    if (seenAtFit == seen) {
      return;
    }
    if (window.size() >= Math.max(1, m_Classifier.getCapabilities().getMinimumNumberInstances())) {
      Instances rows = new Instances(header, window.size());
      rows.addAll(window);
      model = fit(rows);
    }
    seenAtFit = seen;
  }

  private Classifier fit(Instances rows) throws Exception {
    Classifier fresh = makeCopy(m_Classifier);
    fresh.buildClassifier(rows);
    return fresh;
  }

  @Override
  public String toString() {
    if (judge == null) {
      return "IPPMClassifier: no model built yet.";
    }
    return filter.getClass().getSimpleName() + " " + Utils.joinOptions(filter.getOptions()) + "\n"
        + "purged " + purged + " of " + seen + " rows.\n"
        + getClassifierSpec() + "\n"
        + (updateBase
            ? "learns from every kept row."
            : "learns from the last " + window.size() + " kept rows.")
        + "\n\n"
        + (model == null ? "There are too few rows for a model yet." : model);
  }

  @Override
  public Enumeration<Option> listOptions() {
    List<Option> options = new ArrayList<>();
    String tip =
        "The class of a stream filter and its options, in quotes. For IPPM the options are"
            + " enough, such as \"-W 500 -M global\".";
    options.add(Options.valued("F", "filter", tip, "IPPM"));
    options.add(Options.valued("R", "rows", refitEveryTipText(), REFIT_EVERY));
    options.add(Options.flag("U", updateBaseTipText()));
    options.addAll(Collections.list(super.listOptions()));
    return Collections.enumeration(options);
  }

  @Override
  public void setOptions(String[] options) throws Exception {
    setStreamFilter(parseFilter(Utils.splitOptions(Utils.getOption("F", options))));
    setRefitEvery(Options.integer("R", options, REFIT_EVERY));
    setUpdateBase(Utils.getFlag("U", options));
    super.setOptions(options);
    Utils.checkForRemainingOptions(options);
  }

  private static StreamFilter parseFilter(String[] words) throws Exception {
    Object chosen = new IPPM();
    if (words.length > 0 && !words[0].startsWith("-")) {
      chosen = Utils.forName(Filter.class, words[0], null);
      words[0] = "";
    }
    if (!(chosen instanceof StreamFilter)) {
      throw new IllegalArgumentException(
          chosen.getClass().getName() + " does not judge a stream's labels row by row. Choose"
              + " IPPM, or use this filter in FilteredClassifier.");
    }
    ((StreamFilter) chosen).setOptions(words);
    return (StreamFilter) chosen;
  }

  @Override
  public String[] getOptions() {
    List<String> options = new ArrayList<>();
    String name = filter.getClass() == IPPM.class ? "" : filter.getClass().getName() + " ";
    Collections.addAll(options, "-F", name + Utils.joinOptions(filter.getOptions()));
    Collections.addAll(options, "-R", "" + refitEvery);
    if (updateBase) {
      options.add("-U");
    }
    options.addAll(Arrays.asList(super.getOptions()));
    return options.toArray(new String[0]);
  }

  public String streamFilterTipText() {
    return "The stream filter. Its window is also the number of kept rows that are learned from.";
  }

  public StreamFilter getStreamFilter() {
    return filter;
  }

  public void setStreamFilter(StreamFilter chosen) {
    filter = chosen;
  }

  public String refitEveryTipText() {
    return "How many rows of the stream pass between refits of the base classifier.";
  }

  public int getRefitEvery() {
    return refitEvery;
  }

  public void setRefitEvery(int rows) {
    refitEvery = Options.atLeast(1, rows, "The refit interval (-R)");
  }

  public String updateBaseTipText() {
    return "Update an updateable base classifier with each kept row, and never refit it. It then"
        + " forgets nothing, unless it has a window of its own.";
  }

  public boolean getUpdateBase() {
    return updateBase;
  }

  public void setUpdateBase(boolean update) {
    updateBase = update;
  }

  public static void main(String[] arguments) {
    runClassifier(new IPPMClassifier(), arguments);
  }
}
