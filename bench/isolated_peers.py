"""Time a peer whose dependencies conflict with ampdc's, in an environment of its own.

scale.py runs this with uv as `isolated_peers.py PACKAGE POINTS.npy LABELS.npy`. It writes the
labels and prints the seconds. DADApy requires Python 3.12 or older, so this imports no other
benchmark module.
"""

import sys
import timeit

import numpy as np


def run_fast_hdbscan(points: np.ndarray) -> np.ndarray:
    from fast_hdbscan import HDBSCAN

    return HDBSCAN(min_cluster_size=max(len(points) // 500, 5), min_samples=10).fit_predict(points)


def run_dadapy(points: np.ndarray) -> np.ndarray:
    from dadapy import Data

    peer = Data(points)
    peer.compute_distances()
    peer.compute_id_2NN()
    peer.compute_density_kstarNN()
    return peer.compute_clustering_ADP()


def main() -> None:
    package, points_path, labels_path = sys.argv[1:]
    run_peer = {"fast-hdbscan": run_fast_hdbscan, "dadapy": run_dadapy}[package]
    points = np.load(points_path)
    np.save(labels_path, run_peer(points))  # This call also imports and JIT-compiles the peer.
    print(min(timeit.repeat(lambda: run_peer(points), number=1, repeat=2)))


if __name__ == "__main__":
    main()
