from tuirl.agents.history import MAX_CURVE_POINTS, CurvePoint, append_curve_point, find_solved_since


def test_append_curve_point_bounds_length_and_keeps_early_points():
    early_steps = [int(100 * 1.25**exponent) for exponent in range(72)]
    late_steps = range(10**9, 10**12, 10**9)
    points = []
    for steps in [0, *early_steps, *late_steps]:
        points = append_curve_point(points, CurvePoint(steps, 0, 0, 0, steps >= early_steps[31]))
    retained_steps = [point.steps for point in points]
    assert len(retained_steps) == MAX_CURVE_POINTS
    assert (retained_steps[0], retained_steps[-1]) == (0, late_steps[-1])
    assert {len(str(steps)) for steps in retained_steps[1:]} == set(range(3, 13))
    assert sum(steps > 5 * 10**11 for steps in retained_steps) > 30
    assert find_solved_since(points).steps == early_steps[31]
