"""The steps of docs/spec/audit.md in plain loops, sharing no code with the product."""

import math
import struct
from collections import defaultdict

WORD = 2**64


def row_hash(values):
    h = 0
    for value in values:
        bits = struct.unpack("<Q", struct.pack("<d", math.inf if value != value else value + 0.0))
        h = (h + bits[0] + 0x9E3779B97F4A7C15) % WORD
        h = (h ^ h >> 30) * 0xBF58476D1CE4E5B9 % WORD
        h = (h ^ h >> 27) * 0x94D049BB133111EB % WORD
        h ^= h >> 31
    return h >> 1


def out_of_fold(X, y, weights, fit_and_predict):
    """Steps 2 to 4. `fit_and_predict` takes the numbers of the training and the test rows."""
    hashes = [row_hash(row) for row in X]
    order = sorted(range(len(y)), key=lambda i: (hashes[i], y[i], weights[i]))
    groups = defaultdict(list)
    for i in order:
        groups[hashes[i]].append(i)
    hands = [h for g in groups.values() for h in ([g] if len(g) <= 10 else [[i] for i in g])]
    hands.sort(key=lambda hand: y[hand[0]])
    fold = {i: turn % 5 for turn, hand in enumerate(hands) for i in hand}
    repeats = {i for hand in hands if len({y[i] for i in hand}) == 1 for i in hand[:-1]}
    raw = {}
    for number in range(5):
        test = [i for i in order if fold[i] == number]
        train = [i for i in order if fold[i] != number and i not in repeats]
        raw.update(zip(test, fit_and_predict(train, test), strict=True))
    copies = ([raw[i] for i in groups[h]] for h in hashes)
    return [[max(sum(c) / len(c), 1e-4) for c in zip(*each, strict=True)] for each in copies]


def first_best(values):
    return next(k for k, value in enumerate(values) if value >= max(values) * (1 - 1e-9))


def lower_half(P, y, cells):
    """Its size and its hits."""
    if not cells:
        return 0, 0
    median = sorted(P[i][j] for i, j in cells)[len(cells) // 2]
    hits = [y[i] == j for i, j in cells if P[i][j] <= median * (1 + 1e-9)]
    return len(hits), sum(hits)


def flip_rates(P, y):
    """Steps 5 to 8."""
    K = len(P[0])
    rows = [[i for i, p in enumerate(P) if first_best(p) == k] for k in range(K)]
    C = [[sum(y[i] == j for i in own) for j in range(K)] for own in rows]
    halves = [[lower_half(P, y, [(i, j) for i in own]) for j in range(K)] for own in rows]
    M, N = [max(len(own), 1) for own in rows], [y.count(k) for k in range(K)]

    def even(k):
        others = C[k][:k] + C[k][k + 1 :]
        least, most = min(others), max(others)
        return K >= 4 and least >= 20 and most <= 2 * least and 2 * most <= C[k][k]

    def ranked(k, j):
        f, U, c = C[k][j] / M[k], M[k] - halves[k][j][0], C[k][j] - halves[k][j][1]
        gathers = c >= 5 and c - f * U > 2.5 * math.sqrt(U * f * (1 - f) * (1 - U / M[k]))
        return C[k][k] >= 5 > C[j][j] and gathers

    def weak(k, j):
        among_j = sum(P[i][j] for i in rows[k] if y[i] == j) / C[k][j]
        return among_j <= 1.5 * sum(P[i][j] for i in rows[k]) / M[k]

    def telling(k, j):
        return k != j and (even(k) or min(C[k][k], C[j][j]) >= 5)

    cells = [(i, j) for k in range(K) for j in range(K) if telling(k, j) for i in rows[k]]
    size, hits = lower_half(P, y, cells)
    if K > 2 and hits > (enough := max(40, hits // 5)):
        last = sorted(P[i][j] for i, j in cells if y[i] == j)[enough - 1]
        tail = [y[i] == j for i, j in cells if P[i][j] <= last * (1 + 1e-9)]
        size, hits = len(tail), sum(tail)
    u = min((hits + 0.5) / (size + 1), 0.7 / K) if cells else 0

    def rate(k, j):
        t = u
        if 5 * N[j] < 4 * N[k] and not even(k):
            S, H = max(halves[j][k][0], 1), halves[j][k][1]
            ceiling = H / S + math.sqrt(u * (1 - u) / S)
            overlap = max(C[j][k] / M[j] - u - 2 * math.sqrt(u / M[j]), 0)
            t = max(min(u, ceiling) - overlap, 0.3 * u)
        S, H = halves[k][j]
        if telling(k, j) and C[k][j] >= 3:
            r, w, U = H / S, C[k][j] / M[k], max(M[k] - S, 1)
            z = math.sqrt(2 * math.log(K * (K - 1)))
            rise, reverse = max((C[k][j] - H) / U - r, 0), C[j][k] / M[j]
            luck = 2 * math.sqrt(w * (1 - w) * (1 / S + 1 / U))
            own = w - max(rise - luck, 0) - reverse / 2 - z * math.sqrt(w * (1 - w) / M[k])
            if H >= 3:
                back = max(reverse - min(r, halves[j][k][1] / max(halves[j][k][0], 1)), 0)
                own = max(own, r - (rise + back) / 2 - z * math.sqrt(r * (1 - r) / S))
            t = max(t, min(own, 0.35))
        if ranked(k, j) and not weak(k, j):
            t = max(t, H / S / 2)
        elif ranked(k, j) and u == 0:
            t = max(t, H / S)
        return max(t, 1e-9)

    T = [[0 if j == k else rate(k, j) for j in range(K)] for k in range(K)]
    for k in range(K):
        T[k][k] = max(1 - sum(T[k]), 0.05)
    rare = [N[j] < 5 or (C[j][j] < 5 and 2 * N[j] < u * (len(y) - N[j])) for j in range(K)]
    for j in range(K):
        rare[j] |= u == 0 and any(ranked(k, j) and weak(k, j) for k in range(K))
    return T, rare


def clip(value, low, high):
    return min(max(value, low), high)


def verdicts(P, y):
    """Steps 9 and 10: each row's chance of a wrong label, and its suggested class."""
    (T, rare), classes = flip_rates(P, y), range(len(P[0]))
    g = 1 / len(classes)
    usual = 0.8 / clip((sum(T[k][k] for k in y) / len(y) - g) / (1 - g), 0.2, 0.8)
    a, b = usual, [0 for _ in classes]

    def chances(row, label):
        L = [math.log(value) for value in row]
        odds = [math.exp(a * L[k] + b[k]) for k in classes]
        joint = [odds[k] * T[k][label] for k in classes]
        return L, [each / sum(odds) for each in odds], [each / sum(joint) for each in joint]

    for _ in range(20):
        G, V, g, v = 0, 0, [0 for _ in classes], [0 for _ in classes]
        for L, p, q in map(chances, P, y):
            mean = sum(p[k] * L[k] for k in classes)
            for k in classes:
                G += (q[k] - p[k]) * L[k]
                V += p[k] * (L[k] - mean) ** 2
                g[k] += q[k] - p[k]
                v[k] += p[k] * (1 - p[k])
        a = clip(a + clip((G - 5 * (a - usual)) / (V + 5), -0.5, 0.5), 0.1, 5)
        b = [b[k] + 0.5 * clip((g[k] - 5 * b[k]) / (v[k] + 5), -1, 1) for k in classes]
    for row, label in zip(P, y, strict=True):
        q = chances(row, label)[2]
        q[label] = 0
        yield min(sum(q), 1) * (0.4 if rare[label] else 1), first_best(q)
