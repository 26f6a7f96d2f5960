from likelier.comparison import compare, lrt
from likelier.datasets import load
from likelier.errors import InferenceError
from likelier.fit import Fit
from likelier.fitting import mle
