;; ECL's uses of the collector: threads, weak tables, weak pointers, finalizers and bignums.

(defun report (&rest items) (format t "~s~%" items))
(defun settle () (dotimes (i 3) (ext:gc t)))

(defstruct entry name digits)

(defun worker (seed)
  (let ((table (make-hash-table :test #'equal)))
    (dotimes (i 8000)
      (let ((name (format nil "name-~d" (mod (* i seed) 1009))))
        (setf (gethash name table) (make-entry :name name :digits (expt seed (mod i 200))))))
    (mod (loop for entry being the hash-values of table sum (entry-digits entry)) 1000000007)))

(report :threads (mapcar #'mp:process-join
                         (loop for seed in '(3 5 7 11)
                               collect (mp:process-run-function seed #'worker seed))))

(defvar *keys* (loop for i below 500 collect (vector i)))

(dolist (weakness '(:key :value :key-and-value))
  (let ((table (make-hash-table :test #'eq :weakness weakness)))
    (dolist (key *keys*) (setf (gethash key table) key))
    (dotimes (i 5000) (setf (gethash (vector i) table) (vector i)))
    (settle)
    (report weakness
            (every (lambda (key) (eq key (gethash key table))) *keys*)
            (< (loop for key being the hash-keys of table count key) 1000))))

(let ((kept (mapcar #'ext:make-weak-pointer *keys*))
      (lost (loop for i below 500 collect (ext:make-weak-pointer (vector i)))))
  (settle)
  (report :weak-pointers
          (every #'ext:weak-pointer-value kept) (< (count-if #'ext:weak-pointer-value lost) 50)))

(defvar *finalized* 0)
(defun note-finalized (item)
  (assert (= (aref item 0) (parse-integer (aref item 1))))
  (incf *finalized*))
(dotimes (i 2000) (ext:set-finalizer (vector i (princ-to-string i)) #'note-finalized))
(settle)
(report :finalizers (> *finalized* 1900))

(defclass shape () ((sides :initarg :sides :reader sides)))
(report :objects (reduce #'+ (sort (loop for i below 20000
                                         collect (make-instance 'shape :sides (mod (* i 7919) 101)))
                                   #'< :key #'sides)
                         :key #'sides))

;; All at once: threads share a weak table and a queue, unwind with conditions and use restarts.
(let ((shared (make-hash-table :test #'eq :weakness :key))
      (lock (mp:make-lock))
      (results (mp:make-mailbox :count 8)))
  (flet ((mixer (seed)
           (loop for i below 2500
                 for item = (vector i (princ-to-string i))
                 do (mp:with-lock (lock) (setf (gethash item shared) (/ (expt seed 40) (1+ i))))
                 when (handler-bind ((error (lambda (condition) (use-value condition))))
                        (restart-case (when (zerop (mod i seed)) (error "item ~a" item))
                          (use-value (condition) (princ-to-string condition))))
                   collect item into kept
                 finally (mp:mailbox-send
                          results
                          (mp:with-lock (lock)
                            (loop for item in kept sum (floor (gethash item shared))))))))
    (loop for seed from 2 to 7 do (mp:process-run-function seed #'mixer seed))
    (report :together (loop repeat 6 sum (mp:mailbox-read results)))))

(with-open-file (source "generated.lisp" :direction :output)
  (dotimes (i 600)
    (print `(defun ,(intern (format nil "STEP-~d" i)) (items)
              (loop for item in items when (oddp (+ item ,i)) collect (* item ,i)))
           source)))
(let ((*standard-output* (make-broadcast-stream)))
  (ext:install-bytecodes-compiler)
  (load (compile-file "generated.lisp")))
(report :compiled (step-599 '(1 2 3 4)))
(ext:quit 0)
