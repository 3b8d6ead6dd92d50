"""Weka's own answers, from files that Weka reads itself."""

from weka_bridge.jvm import java_class


def weka_read(path, class_index=None):
    text = java_class("java.io.StringReader")(path.read_text(encoding="utf-8"))
    data = java_class("weka.core.Instances")(text)
    data.setClassIndex(data.numAttributes() - 1 if class_index is None else class_index)
    return data


def weka_cross_validate(class_name, options, data, folds=10, seed=1):
    arguments = java_class("java.lang.String")[:](options)
    classifier = java_class("weka.classifiers.AbstractClassifier").forName(class_name, arguments)
    evaluation = java_class("weka.classifiers.Evaluation")(data)
    evaluation.crossValidateModel(classifier, data, folds, java_class("java.util.Random")(seed))
    return evaluation
