"""The three files that students edit. Shapes: N examples, D features, C classes."""

from cs231n.classifiers.linear_classifier import LinearClassifier, LinearSVM, Softmax

__all__ = ["LinearClassifier", "LinearSVM", "Softmax"]
