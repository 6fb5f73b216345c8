; Differentiates an expression again and again, which makes it grow quickly.

(define (list3 a b c) (cons a (cons b (cons c '()))))

(define (derive term)
  (if (pair? term)
      (let ((a (car (cdr term))) (b (car (cdr (cdr term)))))
        (if (= (car term) '+)
            (list3 '+ (derive a) (derive b))
            (list3 '+ (list3 '* (derive a) b) (list3 '* a (derive b)))))
      (if (= term 'x) 1 0)))

(define (derive-often times term)
  (if (= times 0) term (derive-often (- times 1) (derive term))))

(define (leftmost-depth term)
  (if (pair? term) (+ 1 (leftmost-depth (car (cdr term)))) 0))

(print (repeat (scaled 500)
               (lambda (i) (leftmost-depth (derive-often (+ 5 (% i 3)) '(* (+ x 1) (* x (* x x))))))
               0))
