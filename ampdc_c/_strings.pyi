from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Groups = tuple[NDArray[np.int32], list[str]]

def factorize_objects(array: NDArray[np.object_], missing: object) -> _Groups | None: ...
def factorize_strings(chunks: list[Any], is_large: bool) -> _Groups | None: ...
