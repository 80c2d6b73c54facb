/* Elementary functions that give the same bits everywhere, for whatever may feed an integer. They
 * use only correctly rounded operations and are far more precise than a float32 needs. Infinities,
 * NaN and signed zeros are treated as C treats them. */
#ifndef PYNN_BASE_MATH_H
#define PYNN_BASE_MATH_H

#define PYNN_PI 3.14159265358979323846

double pynn_exp(double x);
double pynn_expm1(double x);
double pynn_log(double x);
double pynn_log1p(double x);
double pynn_pow(double x, double y);
double pynn_tanh(double x);
double pynn_sigmoid(double x);
double pynn_erfc(double x);
double pynn_atan2(double y, double x);

/* Precise for every argument that is a float32, and for any double below 2^20. */
double pynn_sin(double x);
double pynn_cos(double x);

#endif
