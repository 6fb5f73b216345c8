; What the Lisp workloads share. `thousandths` is the scale, from the command line.

(define (scaled usual) (+ 1 (/ (* usual thousandths) 1000)))
(define (fold sum n) (% (+ (* sum 31) n) 1000000007))

(define seed 1)
(define (random-below bound)
  (set! seed (% (* seed 48271) 2147483647))
  (% seed bound))

; Folds the results of (step i) for i from `count` down to 1.
(define (repeat count step sum)
  (if (= count 0) sum (repeat (- count 1) step (fold sum (step count)))))
