// Asymptote's uses of the collector: its compiler, and many short-lived paths and pictures.
import graph;
import contour;
size(400);
real height(real x, real y) { return sin(3x) * cos(2y) + 0.2 * x * y; }
draw(contour(height, (-2, -2), (2, 2), sequence(-8, 8) / 8, 80));
for (int petals = 2; petals < 12; ++petals)
    draw(polargraph(new real(real angle) { return 2 * cos(petals * angle); }, 0, 2pi, 400));
