"""Clustering and dimensionality reduction."""

from harness import THREADS, Array, Arrays, Stopwatch, peer, scikit_learn_and_onedal


@scikit_learn_and_onedal("k-means")
def k_means(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.cluster import KMeans

    learner = KMeans(64, init=data["x"][:64], n_init=1, max_iter=30, tol=0)
    return watch.time(lambda: learner.fit(data["x"])).cluster_centers_


@peer("k-means", "faiss")
def faiss_k_means(data: Arrays, watch: Stopwatch) -> Array:
    import faiss

    x = data["x"]
    # By default it would train on a sample of the rows.
    learner = faiss.Kmeans(x.shape[1], 64, niter=30, max_points_per_centroid=len(x))
    watch.time(lambda: learner.train(x, init_centroids=x[:64]))
    return learner.centroids


@scikit_learn_and_onedal("dbscan")
def dbscan(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.cluster import DBSCAN

    learner = DBSCAN(eps=0.4, min_samples=10, n_jobs=THREADS)
    return watch.time(lambda: learner.fit(data["x"])).labels_


@peer("hdbscan", "scikit-learn")
def hdbscan(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.cluster import HDBSCAN

    learner = HDBSCAN(min_cluster_size=25, n_jobs=THREADS, copy=False)
    return watch.time(lambda: learner.fit(data["x"])).labels_


@peer("mixture", "scikit-learn")
def mixture(data: Arrays, watch: Stopwatch) -> Array:
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    warnings.simplefilter("ignore", ConvergenceWarning)
    learner = GaussianMixture(16, max_iter=20, tol=0, random_state=0)
    return watch.time(lambda: learner.fit(data["x"])).score_samples(data["x"])


@scikit_learn_and_onedal("pca")
def pca(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.decomposition import PCA

    return watch.time(lambda: PCA(20).fit(data["x"])).components_


@scikit_learn_and_onedal("t-sne")
def t_sne(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.manifold import TSNE

    learner = TSNE(n_jobs=THREADS, random_state=0)
    return watch.time(lambda: learner.fit_transform(data["x"]))
