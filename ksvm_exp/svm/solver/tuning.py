"""The solver's constants, each with its reason.

The first group says what counts as solved. The others only choose the way there: with other
values the solver finds the same optimum, to its tolerance, but takes longer.
"""


# ---- Accuracy. Targets have size 1, so these are errors in f(x) where the margin is at ±1.

# The active-set method ends exactly, so its tolerance on the KKT conditions can be near rounding.
TOLERANCE = 1e-9
# Rounding errors widen that tolerance, but never beyond this.
LOOSEST_TOLERANCE = 1e-4
# SMO pays for every digit. This is just enough for an accepted gap.
SMO_TOLERANCE = 4e-7
# For a round that will be followed by another. It is enough to tell which variables are free.
ROUGH_TOLERANCE = 0.08
# Below this violation a rough round would gain too little.
ROUGH_FROM_VIOLATION = 5 * ROUGH_TOLERANCE
# A fit is optimal if its relative duality gap, or its KKT violation, is at most this.
ACCEPTED_GAP = 1e-6
# Beyond this rounding error in f(x), the gap itself cannot be trusted.
ACCEPTED_ROUNDING = 1e-3
# A hard margin that only misses the last digits still beats any soft one. Beyond this gap it fails.
USABLE_HARD_MARGIN_GAP = 0.1
# A hard margin that failed is replaced by a soft one with this C · max k(x, x): nearly hard, and
# still far from the limits of float64.
FALLBACK_PENALTY = 1e4
# When rounding drowns a soft margin, C is lowered until the rounding error is about this.
RECOVERED_ROUNDING = 0.03 * ACCEPTED_ROUNDING

# ---- What is taken for zero, relative to the numbers that it was computed from.

FLAT_CURVATURE = 16  # times the rounding error of the sum that gave the curvature
FLAT_PIVOT = 1e-12  # of k(x, x): a squared pivot, or a pair's curvature, that means a duplicate
NEGLIGIBLE_COMPONENT = 1e-11  # of a direction's largest component
NEGLIGIBLE_ROOM = 1e-13  # of a variable's move: it has arrived at its bound
NEGLIGIBLE_INTERCEPT = 1e-13  # an exact tie must not be decided by rounding
# The free gradients are made equal again when they differ by this share of the worst violation.
IMBALANCE = 1e-3

# ---- Working sets.

# Variables beside the free ones, at least. Fewer would spend the time in Python, on more rounds.
CANDIDATES = 224
# New violators in a stage, at most. If they overflowed the working set, its rounds would zigzag.
VIOLATORS = 500
# Its Gram matrix takes 200 MB.
LARGEST_WORKING_SET = 5000
# One spare candidate for so many free variables. Spares are worth their cost while they can make
# a second round unnecessary, and hardly so once a second round is expected.
FREE_PER_SPARE = 4
FREE_PER_SPARE_IN_LATER_ROUNDS = 16
# When rounds drag on, the number of candidates doubles after so many, up to so many times.
ROUNDS_PER_DOUBLING = 6
MOST_DOUBLINGS = 5
# Rounds run on the points near the margin alone: this share of all, or this multiple of the
# working set, provided that the whole sample is that multiple larger again.
POINTS_PER_NEAR_POINT = 10
NEAR_MULTIPLE = 3

# ---- Which method solves a working set.

# Free variables. From here on, SMO's steps of O(m) beat the active-set method's of O(m²).
SMO_FROM = 200
# Where SMO stalls, K is ill-conditioned. It is tried again when the free set has grown this much.
SMO_RETRY_GROWTH = 1.5
# With fewer, down to this many, a few steps of SMO still carry the worst violators to their bounds.
HEAD_START_FROM = 64
HEAD_START_STEPS = 16  # for each free variable
# A step moves β by about 1/k(x, x), so the bounds must be within this many steps.
HEAD_START_REACH = 300
# A head start that multiplies the free variables by more has left them stranded half-way.
HEAD_START_STRANDED = 2.5
# Free variables for which one Cholesky factorisation by LAPACK beats adding them one by one, and
# its copies of the matrix are still affordable.
FEWEST_FOR_LAPACK = 48
MOST_FOR_LAPACK = 3000

# ---- Keeping kernel values.

# The lower triangle of their Gram matrix takes 135 MB. Beyond, values are computed when needed.
MOST_KEPT_POINTS = 5800
# With fewer free variables than one in so many, most of that triangle would never be used.
KEPT_POINTS_PER_FREE = 6
# SMO on kept values steps this far beyond the pair's own minimum, which the next steps would move
# that way in any case. It saves a third of the steps; anything below 2 still lowers the objective.
OVER_RELAXATION = 1.25
# It aims at this share of the tolerance, which leaves the rest for the errors of float32.
FLOAT32_AIM = 0.6

# ---- The linear kernel.

# Up to this d it works on the points themselves, which is cheaper and rounds less than K.
LARGEST_LINEAR_D = 64
# Up to these sizes a fit needs no working set, and runs without returning to Python.
SMALL_LINEAR_N = 512
SMALL_LINEAR_N_IN_BATCH = 4096

# ---- Many classes.

# From so many classes on, the pairs of small classes are solved together, in compiled code.
MANY_CLASSES = 5
# Up to so many rows, a pair's whole Gram matrix costs less than choosing working sets would.
SMALL_CLASS = 500
# Steps of SMO for each point of such a pair. Most need under 10; the active set finishes the rest.
SMALL_PAIR_SMO_STEPS = 20

# ---- A hard margin that float64 did not find.

# Enough for columns whose sizes differ by 10²⁰ and more. Decimals cost about 100 ns an operation,
# so beyond this many dimensions a fit would take many seconds.
PRECISE_DIGITS = 150
LARGEST_PRECISE_D = 128
# The search for a proof of inseparability takes seconds at these sizes, and 160 MB.
MOST_FEATURES_IN_PROOF = 1500
MOST_ENTRIES_IN_PROOF = 5_000_000
MOST_POINTS_IN_EXACT_PROOF = 130
# A feature is taken to be off by at most so many roundings. A monomial has three for each factor.
ROUNDINGS_IN_FEATURE = 100

# ---- Limits on effort.

# Multiplications between returns to Python, which sees Ctrl-C: about a tenth of a second.
WORK_PER_CALL = 200_000_000


def most_rounds(n: int) -> int:
    """A fit needs a few. The limit only ends one that rounding errors keep going in circles."""
    return 100 + n // 20


def most_active_set_steps(size: int) -> int:
    """A variable enters once or twice; the limit is for the same reason."""
    return 50 * size + 1000


# The same for a small fit in compiled code, which gives up sooner: the general solver takes over.
SMALL_FIT_STEPS_PER_POINT = 20
SMALL_FIT_EXTRA_STEPS = 200


def factoring_cost(n_free: int) -> int:
    """How many steps of SMO take as long as a Cholesky factorisation of the free variables."""
    return n_free**2 // 16


def pivoting_cost(n_free: int, size: int) -> int:
    """How many steps of SMO take as long as the active-set method's pivots on the others."""
    return (size - n_free) * n_free * min(n_free, 2000) // 2000
