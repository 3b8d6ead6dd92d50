package weka.filters.supervised.instance;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Locale;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import mdemref.ClassLosses;
import mdemref.Notice;
import mdemref.Options;
import mdemref.audit.Findings;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.classifiers.misc.AutoMDEM;
import weka.core.Attribute;
import weka.core.Capabilities;
import weka.core.Capabilities.Capability;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Option;
import weka.core.OptionHandler;
import weka.core.SelectedTag;
import weka.core.Tag;
import weka.core.Utils;
import weka.core.WeightedInstancesHandler;
import weka.filters.Filter;
import weka.filters.SupervisedFilter;

/**
 * Judges each label of the first batch by a model that has not seen it. Later batches are test
 * data, and are not judged.
 */
public class LabelAudit extends Filter implements SupervisedFilter, WeightedInstancesHandler {
  private static final long serialVersionUID = 1L;

  private static final int REMOVE = 0;
  private static final int RELABEL = 1;
  private static final int ANNOTATE = 2;
  private static final String[] ACTIONS = {"remove", "relabel", "annotate"};
  private static final String[] DONE = {"removed", "relabelled", "flagged"};
  public static final Tag[] TAGS_ACTION = {
    new Tag(REMOVE, ACTIONS[REMOVE]),
    new Tag(RELABEL, ACTIONS[RELABEL]),
    new Tag(ANNOTATE, ACTIONS[ANNOTATE])
  };

  private int action = REMOVE;
  private double threshold = Findings.THRESHOLD;
  private double maxLoss = ClassLosses.MOST;
  private Classifier classifier = new AutoMDEM();

  /** Whether to leave flags that prove nothing. A model saved without this field reads as false. */
  private boolean cautious = true;

  public String globalInfo() {
    return "Finds rows whose class label is probably wrong. It judges each row by a classifier that"
        + " was trained on other rows, estimates how often each class is mislabelled as each"
        + " other, and so gives each label a chance of being wrong. It removes the rows above the"
        + " threshold, relabels them, or adds its findings as attributes for you to read.\n\n"
        + "Only the first batch is judged, so inside FilteredClassifier every test row is scored."
        + " Cross-validating rows that were filtered beforehand overstates accuracy. Where the data"
        + " cannot tell wrong labels from classes that overlap, it changes no row."
        + " String and relational attributes pass through and play no part.\n\n"
        + "This is the mdem-ref project's own method, the one of its command mdem audit.";
  }

  @Override
  public Capabilities getCapabilities() {
    Capabilities result = super.getCapabilities();
    result.disableAll();
    result.enableAllAttributes();
    result.enable(Capability.MISSING_VALUES);
    result.enable(Capability.NOMINAL_CLASS);
    result.enable(Capability.UNARY_CLASS);
    result.enable(Capability.MISSING_CLASS_VALUES);
    return result;
  }

  @Override
  public boolean setInputFormat(Instances format) throws Exception {
    super.setInputFormat(format);
    Instances output = new Instances(format, 0);
    if (action == ANNOTATE) {
      List<String> labels = new ArrayList<>();
      Collections.list(format.classAttribute().enumerateValues()).forEach(v -> labels.add("" + v));
      append(output, new Attribute("p_wrong"));
      append(output, new Attribute("suggested", labels));
    }
    setOutputFormat(output);
    return true;
  }

  @Override
  public boolean input(Instance row) {
    requireFormat();
    if (m_NewBatch) {
      resetQueue();
      m_NewBatch = false;
    }
    if (isFirstBatchDone()) {
      send(row, Utils.missingValue(), Utils.missingValue(), false);
    } else {
      bufferInput(row);
    }
    return isFirstBatchDone();
  }

  @Override
  public boolean batchFinished() throws Exception {
    requireFormat();
    if (!isFirstBatchDone()) {
      Instances rows = getInputFormat();
      Findings findings = new Findings(rows, classifier);
      IntPredicate flagged = i -> findings.isFlagged(i, threshold);
      IntPredicate wrong = flagged.and(i -> !cautious || findings.separable[i]);
      if (action != ANNOTATE) {
        check(rows, findings, flagged);
      }
      for (int i = 0; i < rows.numInstances(); i++) {
        if (!wrong.test(i) || action != REMOVE) {
          send(rows.instance(i), findings.chanceWrong[i], findings.suggested[i], wrong.test(i));
        }
      }
      report(rows, findings, flagged, wrong);
    }
    return super.batchFinished();
  }

  private void requireFormat() {
    if (getInputFormat() == null) {
      throw new IllegalStateException("Call setInputFormat before giving LabelAudit rows.");
    }
  }

  private static void append(Instances format, Attribute attribute) {
    if (format.attribute(attribute.name()) != null) {
      throw new IllegalArgumentException(
          "The data already has an attribute '" + attribute.name() + "'. Remove or rename it.");
    }
    format.insertAttributeAt(attribute, format.numAttributes());
  }

  /** Throws if the flags take too much of a class, or mean nothing. */
  private void check(Instances rows, Findings findings, IntPredicate flagged) {
    losses(rows, flagged).check(this, maxLoss, ACTIONS[action], "flagged");
    if (cautious && findings.guessing && count(rows, flagged) > 0) {
      throw new IllegalArgumentException(
          "LabelAudit's classifier does no better than guessing here, so its flags mean nothing.\n"
              + "Check which attribute is the class. To go on, set maxLoss (-L) to 1.");
    }
  }

  private void report(Instances rows, Findings findings, IntPredicate flagged, IntPredicate wrong) {
    List<String> warnings = new ArrayList<>();
    if (!findings.unrecognised.isEmpty()) {
      warnings.add(
          "LabelAudit's classifier finds '" + String.join("', '", findings.unrecognised)
              + "' no more often than guessing would, so the verdicts on those rows mean little.");
    }
    long spared = count(rows, flagged.and(wrong.negate()));
    if (spared > 0 && action != ANNOTATE) {
      warnings.add(
          "LabelAudit left " + spared + " of the flagged rows unchanged, where the data cannot tell"
              + " wrong labels from classes that overlap. To review them, choose the action"
              + " annotate. To act on them unread, set maxLoss (-L) to 1.");
    }
    warnings.forEach(warning -> System.err.println("Warning: " + warning));
    String summary =
        String.format(
            Locale.ROOT,
            "LabelAudit %s\n%s.\n\nEstimated noise rate: %.1f%% of the labels.",
            DONE[action],
            losses(rows, action == ANNOTATE ? flagged : wrong),
            100 * findings.noiseRate());
    Notice.show("LabelAudit", summary, warnings);
  }

  private static ClassLosses losses(Instances rows, IntPredicate lost) {
    ClassLosses losses = new ClassLosses(rows.classAttribute());
    for (int i = 0; i < rows.numInstances(); i++) {
      losses.count(rows.instance(i), !lost.test(i));
    }
    return losses;
  }

  private static long count(Instances rows, IntPredicate chosen) {
    return IntStream.range(0, rows.numInstances()).filter(chosen).count();
  }

  private void send(Instance row, double chanceWrong, double suggested, boolean wrong) {
    Instance sent = (Instance) row.copy();
    // Text has to move to the output's header while the row still has the input's attributes.
    copyValues(sent, true, row.dataset(), outputFormatPeek());
    sent.setDataset(null);
    if (action == ANNOTATE) {
      for (double value : new double[] {chanceWrong, suggested}) {
        sent.insertAttributeAt(sent.numAttributes());
        sent.setValue(sent.numAttributes() - 1, value);
      }
    } else if (wrong) {
      sent.setValue(outputFormatPeek().classIndex(), suggested);
    }
    push(sent);
  }

  @Override
  public Enumeration<Option> listOptions() {
    List<Option> options = new ArrayList<>();
    options.add(Options.valued("A", String.join("|", ACTIONS), actionTipText(), ACTIONS[REMOVE]));
    options.add(Options.valued("T", "chance", thresholdTipText(), Findings.THRESHOLD));
    options.add(Options.valued("L", "share", maxLossTipText(), ClassLosses.MOST));
    options.add(
        Options.valued("W", "class and options", classifierTipText(), AutoMDEM.class.getName()));
    options.addAll(Collections.list(super.listOptions()));
    return Collections.enumeration(options);
  }

  @Override
  public void setOptions(String[] options) throws Exception {
    String[] spec = Utils.splitOptions(Options.text("W", options, AutoMDEM.class.getName()));
    classifier = AbstractClassifier.forName(spec[0], Arrays.copyOfRange(spec, 1, spec.length));
    action = Options.choice("A", options, ACTIONS);
    setThreshold(Options.number("T", options, Findings.THRESHOLD));
    setMaxLoss(Options.number("L", options, ClassLosses.MOST));
    super.setOptions(options);
    Utils.checkForRemainingOptions(options);
  }

  @Override
  public String[] getOptions() {
    List<String> options = new ArrayList<>();
    Collections.addAll(options, "-A", ACTIONS[action], "-T", "" + threshold);
    if (maxLoss != ClassLosses.MOST) {
      Collections.addAll(options, "-L", "" + maxLoss);
    }
    String spec = classifier.getClass().getName();
    if (classifier instanceof OptionHandler) {
      spec += " " + Utils.joinOptions(((OptionHandler) classifier).getOptions());
    }
    Collections.addAll(options, "-W", spec.trim());
    options.addAll(Arrays.asList(super.getOptions()));
    return options.toArray(new String[0]);
  }

  public String actionTipText() {
    return "remove drops the flagged rows, and relabel gives them the suggested label. annotate"
        + " changes no row, and adds the attributes p_wrong and suggested. Those come from the"
        + " label, so do not learn from them.";
  }

  public SelectedTag getAction() {
    return new SelectedTag(action, TAGS_ACTION);
  }

  public void setAction(SelectedTag chosen) {
    action = chosen.getSelectedTag().getID();
  }

  public String thresholdTipText() {
    return "A row is flagged if the chance that its label is wrong is above this. To relabel rows"
        + " unread, raise it above 0.5.";
  }

  public double getThreshold() {
    return threshold;
  }

  public void setThreshold(double chance) {
    if (!(chance > 0 && chance < 1)) {
      throw new IllegalArgumentException(
          "The threshold (-T) must be between 0 and 1, such as 0.8, not " + chance + ".");
    }
    threshold = chance;
  }

  public String maxLossTipText() {
    return "Stop with an error, and change nothing, if a class would lose more than this share of"
        + " its rows. 1 sets no limit, and acts on every flagged row even where classes"
        + " overlap.";
  }

  public double getMaxLoss() {
    return maxLoss;
  }

  public void setMaxLoss(double share) {
    maxLoss = Options.share(share, "The largest loss (-L)");
    cautious = maxLoss < 1;
  }

  public String classifierTipText() {
    return "The classifier that judges the rows. It must give true probabilities, which MDEM does"
        + " not.";
  }

  public Classifier getClassifier() {
    return classifier;
  }

  public void setClassifier(Classifier learner) {
    classifier = learner;
  }

  public static void main(String[] arguments) {
    runFilter(new LabelAudit(), arguments);
  }
}
