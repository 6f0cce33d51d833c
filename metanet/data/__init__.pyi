from .dataset import Dataset as Dataset
from .encoding.encoding import Encoding as Encoding
from .encoding.split import Split as Split
from .loading import load_dataset as load_dataset
from .proben1 import read_proben1 as read_proben1
from .writing import write_csv as write_csv
