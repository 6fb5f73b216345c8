;;; Has Guile's optimising compiler compile procedures full of macros, and calls each.
(use-modules (ice-9 match) (system base compile))

(define (source number)
  `(lambda (items)
     (let loop ((items items) (total 0))
       (match items
         (() total)
         ,@(map (lambda (tag) `(((,tag value) . rest) (loop rest (+ total (* value ,(+ tag number))))))
                (iota 8))
         ((_ . rest) (loop rest total))))))

(define (result number)
  ((compile (source number) #:env (current-module)) '((1 10) other (7 20))))

(define count (inexact->exact (ceiling (* 12 (string->number (cadr (command-line)))))))
(format #t "checksum ~a~%" (apply + (map result (iota count))))
